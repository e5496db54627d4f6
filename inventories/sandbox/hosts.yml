---
# The containers that `./lab up` starts; see docs/sandbox.md. A copy of this file works from any folder.
sandbox:
  vars:
    sandbox_state: /var/lib/{{ lookup('ansible.builtin.env', 'CVMLAB_SANDBOX') or 'cvmlab' }}-sandbox

    ansible_user: lab
    ansible_ssh_common_args: -F {{ sandbox_state }}/access/ssh_config
    # Or two sandboxes, whose machines have the same names, would share SSH connections.
    ansible_control_path_dir: "{{ sandbox_state }}/access/connections"
    ansible_become_password: >-
      {{ lookup('ansible.builtin.file', sandbox_state ~ '/access/password', errors='ignore')
         or undef('The sandbox in ' ~ sandbox_state ~ ' is not up for this user. Start it with ./lab up.') }}
    ansible_python_interpreter: /usr/bin/python3

    lab_sandbox: true
    lab_stack: backports
    lab_builder: client1
    lab_cache: "{{ sandbox_state }}/cache"
    # No SNP or TDX here. Bounce buffers stand in for a confidential guest's I/O path.
    lab_variants: [vm, vm+swiotlb]
    lab_sizes: [tiny]
    # The containers have no vhost-net.
    lab_devices: [plain]
    # The client is the same machine as the hosts. This keeps it off their guests' CPUs.
    lab_client_cpus: [0]

  children:
    snp:
      hosts:
        snp1:
          lab_client: client1
          lab_nic: eth1
          lab_client_nic: eth1
          lab_peer: tdx1
          lab_peer_nic: eth2
    tdx:
      hosts:
        tdx1:
          lab_client: client1
          lab_nic: eth1
          lab_client_nic: eth2
          lab_peer: snp1
          lab_peer_nic: eth2
    clients:
      hosts:
        client1:
