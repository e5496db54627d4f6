---
- name: See what the round still needs
  cvm.lab.boot:
    step: list
    run: "{{ measure_run }}"
    attempt: "{{ measure_attempt }}"
  register: measure_round

- name: Go through the boots
  ansible.builtin.include_tasks: boot.yml
  loop: "{{ measure_round.boots }}"
  loop_control:
    loop_var: measure_boot
    label: "{{ measure_boot.setup }}"
