---
- name: Install the load tools
  cvm.lab.packages:
    names: "{{ load_tools_packages }}"
  delegate_to: "{{ item }}"
  loop: "{{ [inventory_hostname, lab_client] | select }}"
