---
- name: Refresh the package lists
  ansible.builtin.import_tasks: refresh.yml

- name: Make backports available
  ansible.builtin.include_tasks: backports.yml
  when: packages_backports

- name: Install {{ packages_missing | join(', ') }}
  ansible.builtin.apt:
    name: "{{ packages_missing }}"
    default_release: "{{ ansible_facts.distribution_release ~ '-backports' if packages_backports else omit }}"
    install_recommends: false
    fail_on_autoremove: true
    lock_timeout: 300
