---
- name: Install the service that makes links at boot
  cvm.lab.footprint:
    files: "{{ link_files }}"
    then: [[systemctl, daemon-reload]]
  delegate_to: "{{ item }}"
  loop: "{{ link_machines }}"

- name: Make the links
  cvm.lab.link:
    ends: "{{ link_ends[item] }}"
  delegate_to: "{{ item }}"
  loop: "{{ link_machines }}"

- name: Verify the link to the client
  ansible.builtin.import_tasks: verify.yml
  when:
    - lab_client is truthy
    - not ansible_check_mode
