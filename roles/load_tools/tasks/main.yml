---
- name: Install the load tools on the host
  ansible.builtin.include_role:
    name: cvm.lab.packages
  vars:
    packages_names: "{{ load_tools_packages }}"

- name: Install the load tools on the client
  ansible.builtin.include_role:
    name: cvm.lab.packages
    apply:
      delegate_to: "{{ lab_client }}"
      # Hosts may share a client, and apt does not wait for all of its locks.
      throttle: 1
  vars:
    packages_names: "{{ load_tools_packages }}"
  when: lab_client is truthy
