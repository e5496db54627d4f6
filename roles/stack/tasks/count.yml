---
- name: Collect the settings
  cvm.lab.settings:
    step: read
  register: stack_given

- name: Check what is to be counted
  cvm.lab.stack:
    step: check_counts
    settings: "{{ stack_given.settings }}"
  register: stack_checked

- name: Build and count
  cvm.lab.stack:
    step: build
    counts_only: true
    settings: "{{ stack_given.settings }}"
  become: true
  delegate_to: "{{ stack_checked.builder }}"
  register: stack_made
  when: stack_checked.parts | length > 0
