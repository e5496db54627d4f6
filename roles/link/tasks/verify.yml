---
- name: Ping the client with a full-size packet, and read the speed at both ends
  cvm.lab.link:
    ends: "{{ link_ends[item] }}"
    only_check: true
    ping: "{{ link_client_ping if item == inventory_hostname else omit }}"
  delegate_to: "{{ item }}"
  loop: "{{ link_machines }}"
  register: link_tried

- name: Require the link and its speed
  vars:
    link_seen: "{{ [link_tried.results[0].speeds[lab_nic], link_tried.results[1].speeds[lab_client_nic]] }}"
    link_words: "{{ lab_nic }} has {{ link_seen[0] or 'unknown' }} Mbit/s, and {{ lab_client }}'s {{ lab_client_nic }} {{ link_seen[1] or 'unknown' }}"
    link_slow: "{{ link_words }}, but lab_link_speed is {{ lab_link_speed }}. Check the cable, the transceivers and the switch."
    link_dead: >-
      A packet of {{ lab_mtu }} bytes does not get from {{ inventory_hostname }} ({{ lab_nic }}) to
      {{ lab_client }} ({{ lab_client_nic }}, {{ link_client_ip }}) and back. Check that these two NICs are cabled together,
      that any switch between them takes this lab_mtu, and that no firewall drops {{ lab_subnet }}.
  ansible.builtin.assert:
    that: link_tried.results[0].reached and link_seen | min >= lab_link_speed | int
    success_msg: "{{ link_words }}"
    fail_msg: "{{ link_slow if link_tried.results[0].reached else link_dead }}"
