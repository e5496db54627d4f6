---
- name: Check the client's settings
  when: lab_client is truthy
  block:
    - name: Require a client from the inventory
      ansible.builtin.assert:
        that:
          - lab_client in groups.clients | default([])
          - lab_client != inventory_hostname
        fail_msg: >-
          The lab_client of {{ inventory_hostname }} is "{{ lab_client }}". It must be another machine, from the group clients
          ({{ groups.clients | default([]) | join(', ') or 'which is empty' }}). Add it there, or leave lab_client out.
        quiet: true

    - name: Require both ends of the cable
      ansible.builtin.assert:
        that:
          - lab_nic is truthy
          - lab_client_nic is truthy
        fail_msg: >-
          {{ inventory_hostname }} has a client, so it needs lab_nic (its own NIC towards {{ lab_client }})
          and lab_client_nic (the NIC at the other end). `ip -brief link` lists a machine's NICs.
        quiet: true

# sudo drops the variable.
- name: Find the addresses of our SSH sessions
  ansible.builtin.command: printenv SSH_CONNECTION
  become: false
  delegate_to: "{{ item }}"
  loop: "{{ link_machines }}"
  register: link_sessions
  changed_when: false
  failed_when: link_sessions.rc not in [0, 1]
  check_mode: false

- name: Refuse links that clash or would cut a machine off
  cvm.lab.link:
    ends: "{{ link_ends[item] }}"
    session: "{{ link_session_of[item] }}"
  delegate_to: "{{ item }}"
  loop: "{{ link_machines }}"
  check_mode: true
  diff: false
  changed_when: false
