---
- name: Provision the sandbox
  ansible.builtin.import_playbook: ../../playbooks/provision.yml
