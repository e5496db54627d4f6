---
# The emulated KVM host, which runs during `./lab kvm COMMAND`; see docs/sandbox.md.
snp:
  hosts:
    kvm1:
      sandbox_name: "{{ lookup('ansible.builtin.env', 'CVMLAB_SANDBOX') or 'cvmlab' }}"
      sandbox_state: /var/lib/{{ sandbox_name }}-sandbox

      ansible_user: lab
      ansible_ssh_common_args: -F {{ sandbox_state }}/access/kvm_ssh_config
      ansible_control_path_dir: "{{ sandbox_state }}/access/connections"
      ansible_become_password: "{{ lookup('ansible.builtin.file', sandbox_state ~ '/access/password') }}"
      ansible_python_interpreter: /usr/bin/python3
      ansible_ssh_timeout: 90

      lab_sandbox: true
      # The packages came with the disk.
      lab_stack: distribution
      lab_cache: "{{ sandbox_state }}/cache"
      lab_variants: [vm, vm+swiotlb]
      lab_sizes: [tiny]
      # An inner guest under OVMF kills the outer QEMU.
      lab_firmware: /usr/share/seabios/bios-256k.bin
      lab_boot_limit: 10m
      lab_lease: 5m

# Empty, or Ansible warns of every play that names them.
tdx:
clients:
