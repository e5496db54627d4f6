---
- name: Search each guest's memory, from its host, for a marker that the guest wrote
  ansible.builtin.import_playbook: experiment.yml
  vars:
    plan_experiments: [confidentiality]
