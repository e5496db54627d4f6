---
- name: See which machines have apt
  cvm.lab.system_info:
  delegate_to: "{{ item }}"
  loop: "{{ [inventory_hostname, lab_client] | select }}"
  register: load_tools_systems

- name: Require the load tools where there is no apt to install them
  cvm.lab.packages:
    names: "{{ load_tools_packages }}"
    only_check: true
  delegate_to: "{{ item }}"
  loop: "{{ load_tools_systems.results | rejectattr('apt') | map(attribute='item') }}"
