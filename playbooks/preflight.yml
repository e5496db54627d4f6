---
- name: Look for hosts
  hosts: localhost
  gather_facts: false
  vars:
    progress_only: true
  tasks:
    - name: Refuse an inventory without hosts
      ansible.builtin.fail:
        msg: The groups snp and tdx are empty. Add your servers to inventories/lab/hosts.yml, or name an inventory with -i.
      when: not groups.snp | default([]) + groups.tdx | default([])

- name: Say whether the hosts are ready
  hosts: snp:tdx
  gather_facts: false
  become: true
  vars:
    progress_only: true
  roles:
    - cvm.lab.settings
    - cvm.lab.preflight
