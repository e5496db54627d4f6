---
- name: Read the settings
  cvm.lab.settings:
    step: read
  register: guest_settings

- name: Look for the host's guests
  cvm.lab.guest:
    step: look
  register: guest_found

- name: Start the guest
  ansible.builtin.include_tasks: start.yml
  when: guest_found.start
