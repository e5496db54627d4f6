---
- name: Tune the host
  cvm.lab.host_tuning:
    wish: "{{ host_settings_read.tuning }}"
  register: tuning_state
