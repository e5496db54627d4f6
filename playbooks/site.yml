---
- name: Provision
  ansible.builtin.import_playbook: provision.yml

- name: Say whether the hosts are ready
  ansible.builtin.import_playbook: preflight.yml
