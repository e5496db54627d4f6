---
- name: Let libvirt run the stacks' QEMU under AppArmor
  ansible.builtin.import_role: {name: cvm.lab.hypervisor, tasks_from: apparmor}

- name: Install the stacks
  cvm.lab.stack:
    step: install
    settings: "{{ host_settings_given.settings }}"
    built: "{{ stack_made.built }}"
  register: stack_installed
