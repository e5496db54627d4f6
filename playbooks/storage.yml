---
- name: Measure storage, on a file or on a disk that is marked as erasable
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [storage]
