---
- name: Look for hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Require a host to provision
      ansible.builtin.assert:
        that: groups.snp | default([]) | length + groups.tdx | default([]) | length > 0
        fail_msg: The groups snp and tdx are empty. Add your servers to inventories/lab/hosts.yml, or name an inventory with -i.
        quiet: true

- name: Provision the hosts and their clients
  hosts: snp:tdx
  become: true
  gather_facts: false
  pre_tasks:
    - name: Check the settings' names
      ansible.builtin.import_role:
        name: cvm.lab.settings

    - name: Check the links before anything changes
      ansible.builtin.import_role:
        name: cvm.lab.link
        tasks_from: check
  roles:
    - cvm.lab.hypervisor
    - cvm.lab.load_tools
    - cvm.lab.link
