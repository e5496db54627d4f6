---
- name: Look for the packages
  ansible.builtin.command:
    argv: "{{ ['dpkg-query', '--show', '--showformat', '${db:Status-Status} ${Package}\n'] + packages_names }}"
  register: packages_query
  changed_when: false
  failed_when: packages_query.rc not in [0, 1]
  check_mode: false

- name: Install what is missing
  ansible.builtin.include_tasks: install.yml
  vars:
    packages_missing: "{{ packages_names | difference(packages_query.stdout | regex_findall('(?m)^installed (.+)$')) | sort }}"
  when: packages_missing | length > 0
