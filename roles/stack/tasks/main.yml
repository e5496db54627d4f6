---
- name: Check the stacks against the host
  cvm.lab.stack:
    step: check
    settings: "{{ host_settings_given.settings }}"
  register: stack_checked

- name: Require a stack
  cvm.lab.stack:
    step: require
    settings: "{{ host_settings_given.settings }}"
  run_once: true
  when: not stack_optional | default(false)

- name: Build
  cvm.lab.stack:
    step: build
    settings: "{{ host_settings_given.settings }}"
  delegate_to: "{{ stack_checked.builder | default(inventory_hostname) }}"
  register: stack_made
  when: stack_checked.parts | length > 0 and not ansible_check_mode
