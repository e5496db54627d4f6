---
- name: List apt's sources
  ansible.builtin.command:
    argv: [apt-get, indextargets, --format, "$(LABEL)|$(CODENAME)|$(REPO_URI)", "Identifier: Packages"]
  register: packages_sources
  changed_when: false
  check_mode: false

- name: Add backports from the machine's own mirror
  vars:
    packages_suite: "{{ ansible_facts.distribution_release }}-backports"
    packages_mirrors: "{{ packages_sources.stdout | regex_findall('(?m)^Debian[|].*[|](?!cdrom)(.+)$') }}"
  when: ('|' ~ packages_suite ~ '|') not in packages_sources.stdout
  block:
    - name: Require a Debian mirror
      ansible.builtin.assert:
        that: packages_mirrors | length > 0
        fail_msg: apt on {{ inventory_hostname }} reaches no Debian mirror. Mend its sources until `apt-get update` works.
        quiet: true

    - name: Write the source
      ansible.builtin.copy:
        dest: /etc/apt/sources.list.d/cvmlab-backports.sources
        content: |
          Types: deb
          URIs: {{ packages_mirrors | first }}
          Suites: {{ packages_suite }}
          Components: main
          Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg
        mode: "0644"

    - name: Fetch its list
      ansible.builtin.import_tasks: refresh.yml
