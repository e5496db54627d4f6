---
- name: Try the stack
  block:
    - name: Ask qemu-img, libvirt and QEMU for their versions
      cvm.lab.libvirt_info:
      register: hypervisor_versions
  rescue:
    - name: Say what does not work
      ansible.builtin.fail:
        msg: >-
          The stack on {{ inventory_hostname }} does not work:
          {{ ansible_failed_result.msg }}
          It needs a running libvirt with its QEMU driver, virsh, qemu-img, and libvirt and lxml for the host's Python.
          {{ 'Install them and start libvirt.' if lab_stack == 'existing' else 'See journalctl -u libvirtd there.' }}

- name: Show the versions
  ansible.builtin.debug:
    msg: "{{ hypervisor_versions.versions | join(', ') }}"

# Forks of kernel and QEMU come without libvirt, and an older one knows no SNP.
- name: Note where libvirt is too old for SNP
  ansible.builtin.set_fact:
    hypervisor_too_old:
      remarks:
        - libvirt {{ hypervisor_versions.library }} cannot start SNP guests. Install 10.5 or later, as Debian 13 and Ubuntu 26.04 have.
  when:
    - lab_technology == 'snp' and not hypervisor_release.remarks
    - hypervisor_versions.library is truthy and hypervisor_versions.library is version('10.5', '<')
