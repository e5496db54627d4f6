---
- name: Find the next round that needs anything
  cvm.lab.boot:
    step: list
    run: "{{ measure_run }}"
    attempts: "{{ measure_round.later if measure_pass else measure_attempts }}"
  register: measure_round

- name: Leave out the other rounds, if time is up or nothing is left
  ansible.builtin.meta: end_role
  when: measure_round.boots | length == 0

- name: Go through the boots
  ansible.builtin.include_tasks: "{{ 'peer_boot.yml' if measure_boot.peer is defined else 'boot.yml' }}"
  loop: "{{ measure_round.boots }}"
  loop_control:
    loop_var: measure_boot
    label: "{{ measure_boot.setup }}"
