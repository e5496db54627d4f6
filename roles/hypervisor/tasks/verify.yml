---
- name: Try the stack
  check_mode: false
  block:
    - name: Ask libvirt and QEMU for their versions
      ansible.builtin.command: virsh --connect qemu:///system version
      register: hypervisor_versions
      changed_when: false

    - name: Reach libvirt as Ansible does
      community.libvirt.virt:
        command: list_vms

    - name: Run qemu-img
      ansible.builtin.command: qemu-img --version
      changed_when: false
  rescue:
    - name: Say what does not work
      ansible.builtin.fail:
        msg: >-
          The stack on {{ inventory_hostname }} does not work:
          {{ ansible_failed_result.stderr | default('') or ansible_failed_result.msg }}
          It needs a running libvirt with its QEMU driver, virsh, qemu-img, and libvirt and lxml for the host's Python.
          {{ 'Install them, or set lab_stack=distribution.' if lab_stack == 'existing' else 'See journalctl -u libvirtd there.' }}

- name: Show the versions
  ansible.builtin.debug:
    msg: "{{ hypervisor_versions.stdout | regex_findall('(?:library|hypervisor): (.+)') | unique | join(', ') }}"
