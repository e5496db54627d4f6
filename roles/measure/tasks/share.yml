---
- name: Claim a share of the pool's work
  cvm.lab.boot:
    step: share
    run: "{{ measure_run }}"
    last: "{{ measure_turn == measure_turns }}"
  register: measure_share

- name: Leave out the other turns, once one has brought nothing
  ansible.builtin.meta: end_role
  when: measure_share.boots | length == 0

- name: Go through the boots
  ansible.builtin.include_tasks: "{{ 'peer_boot.yml' if measure_boot.peer is defined else 'boot.yml' }}"
  loop: "{{ measure_share.boots }}"
  loop_control:
    loop_var: measure_boot
    label: "{{ measure_boot.setup }}"
