---
- name: Measure what it costs to leave the guest
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [vmexit]
