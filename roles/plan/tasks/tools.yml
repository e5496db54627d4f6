---
- name: Install the benchmarks' load tools
  ansible.builtin.apt:
    name: "{{ item.value }}"
    install_recommends: false
    cache_valid_time: 86400
    lock_timeout: 600
    policy_rc_d: 101
  loop: "{{ plan_draft.tools[inventory_hostname] | default({}) | dict2items }}"
  delegate_to: "{{ item.key }}"

- name: Look at the machines again
  ansible.builtin.import_tasks: look.yml
