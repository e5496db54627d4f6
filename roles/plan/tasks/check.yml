---
- name: Read the settings
  cvm.lab.settings:
    step: read
  register: plan_settings

- name: Check the settings
  cvm.lab.plan:
    step: check
    experiments: "{{ plan_experiments }}"
  register: plan_checked
  run_once: true
