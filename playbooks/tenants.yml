---
- name: Measure in several guests at once
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [tenants]
