---
- name: Compare the running kernel with the wanted one
  cvm.lab.host_boot:
    step: settle
    wish: "{{ host_boot_wish }}"
  register: host_boot_state

- name: Reboot, a few hosts at a time
  cvm.lab.provision:
    step: reboot
    owed: "{{ host_boot_state.owed }}"
    wish: "{{ host_boot_wish }}"
    policy: "{{ host_settings_read.policy }}"
  throttle: "{{ host_settings_read.policy.reboot_batch }}"
  register: host_boot_reboot
  when: host_boot_state.owed | length > 0 and host_settings_read.policy.allow_reboot and not ansible_check_mode
