---
- name: Measure the network, from the host and from its client
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [network]
