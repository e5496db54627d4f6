---
- name: Look for hosts
  ansible.builtin.import_playbook: require_hosts.yml

- name: Give the hosts and their clients back
  hosts: snp:tdx
  become: true
  gather_facts: false
  roles:
    - cvm.lab.host_settings
  tasks:
    - name: Tear down under the lock
      block:
        - name: Take the locks
          ansible.builtin.import_role: {name: cvm.lab.lock}
        # First, since a kernel can be removed only once another one runs.
        - name: Bring back the kernel
          ansible.builtin.import_role: {name: cvm.lab.host_boot, tasks_from: undo}
        - name: Undo the rest
          ansible.builtin.import_role: {name: cvm.lab.teardown}
      always:
        - name: Free the host
          ansible.builtin.import_role: {name: cvm.lab.lock, tasks_from: release_host}
        - name: Free the client
          ansible.builtin.import_role: {name: cvm.lab.lock, tasks_from: release_client}

    - name: Sum up
      cvm.lab.provision:
        step: sum_up
        results: [host_boot_state, host_boot_reboot, teardown_host, teardown_client]
      run_once: true
