---
- name: Check the input
  ansible.builtin.import_tasks: check.yml

- name: Get the images ready
  ansible.builtin.include_role:
    name: cvm.lab.image
  vars:
    image_wanted: "{{ plan_checked.hosts[inventory_hostname].images }}"
