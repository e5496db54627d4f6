---
- name: Measure how long guests take to start and to end, and what they hold while idle
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [boot]
