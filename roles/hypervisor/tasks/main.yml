---
- name: Check the distribution
  ansible.builtin.import_tasks: check.yml

- name: Install and start the stack
  when: lab_stack != 'existing'
  block:
    - name: Install QEMU, libvirt and the firmware
      ansible.builtin.include_role:
        name: cvm.lab.packages
      vars:
        packages_names: "{{ hypervisor_common_packages + hypervisor_distribution.packages }}"
        packages_backports: "{{ lab_stack == 'backports' }}"

    - name: Start libvirt on demand
      ansible.builtin.systemd_service:
        name: libvirtd.socket
        enabled: true
        state: started
      when: not ansible_check_mode

- name: Make the lab's folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop:
    - "{{ lab_home }}"
    - "{{ lab_home }}/guests"

- name: Check the stack
  ansible.builtin.import_tasks: verify.yml
  when: not ansible_check_mode
