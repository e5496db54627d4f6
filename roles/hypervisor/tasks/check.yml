---
- name: Read the distribution
  cvm.lab.system_info:
  register: hypervisor_system

- name: Hold the settings against the distribution
  cvm.lab.provision:
    step: system
    system: "{{ hypervisor_system }}"
  register: hypervisor_release
