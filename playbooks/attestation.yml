---
- name: Fetch, verify and time signed reports
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [attestation]
