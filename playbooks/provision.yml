---
- name: Look for hosts
  ansible.builtin.import_playbook: require_hosts.yml

- name: Provision the hosts and their clients
  hosts: snp:tdx
  become: true
  gather_facts: false
  strategy: linear
  vars:
    progress_only: true
    progress_recap: true
  # These roles take only settings, which their dependencies check. Validating them again would only cost time.
  # So does each import of a role, which loads those dependencies anew.
  tasks:
    - name: Check the host's system before anything changes
      ansible.builtin.import_role: {name: cvm.lab.hypervisor, tasks_from: check, rolespec_validate: false}
    - name: Check the tools of machines without apt
      ansible.builtin.import_role: {name: cvm.lab.load_tools, tasks_from: check, rolespec_validate: false}

    - name: Provision under the lock
      block:
        - name: Set up what needs the client
          block:
            - name: Take the locks
              ansible.builtin.import_role: {name: cvm.lab.lock, rolespec_validate: false}
            - name: Check the links before anything changes
              ansible.builtin.import_role: {name: cvm.lab.link, tasks_from: check, rolespec_validate: false}
            - name: Install the stack
              ansible.builtin.import_role: {name: cvm.lab.hypervisor, rolespec_validate: false}
              vars: {progress_phase: Stack}
            - name: Install the load tools and make the links
              ansible.builtin.import_role: {name: cvm.lab.link, rolespec_validate: false}
              vars: {progress_phase: Load tools and links}
          always:
            - name: Free the client, which other hosts may need during a reboot
              ansible.builtin.import_tasks: ../roles/lock/tasks/release_client.yml

        - name: Set up the kernel
          ansible.builtin.import_role: {name: cvm.lab.host_boot, rolespec_validate: false}
          vars: {progress_phase: Kernel}
        # After any reboot, which would end tuning that does not persist.
        - name: Tune
          ansible.builtin.import_role: {name: cvm.lab.tuning, rolespec_validate: false}
          vars: {progress_phase: Tuning}
      always:
        - name: Free the host
          ansible.builtin.import_tasks: ../roles/lock/tasks/release_host.yml

    - name: Sum up
      cvm.lab.provision:
        step: sum_up
        results:
          - hypervisor_release
          - hypervisor_installed
          - hypervisor_kernel
          - hypervisor_too_old
          - hypervisor_quotes
          - host_boot_state
          - host_boot_reboot
          - tuning_state
      run_once: true
