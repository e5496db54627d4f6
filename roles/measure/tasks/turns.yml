---
# How many turns a host gets is not known beforehand. Taken in batches, those that it does not need cost little.
- name: Take a batch of turns
  ansible.builtin.include_tasks: share.yml
  loop: "{{ measure_batch }}"
  loop_control:
    loop_var: measure_turn
