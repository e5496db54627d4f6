---
- name: Provision the hosts and their clients
  hosts: snp:tdx
  become: true
  gather_facts: false
  pre_tasks:
    - name: Check the links before anything changes
      ansible.builtin.import_role:
        name: cvm.lab.link
        tasks_from: check
  roles:
    - cvm.lab.hypervisor
    - cvm.lab.load_tools
    - cvm.lab.link
