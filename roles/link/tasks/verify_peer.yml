---
- name: Ping the peer with a full-size packet, and read the speed
  cvm.lab.link:
    ends: "{{ link_ends[inventory_hostname] }}"
    only_check: true
    ping: {device: "{{ link_to_peer.bridge }}", address: "{{ link_peer_ip }}", mtu: "{{ lab_mtu | int }}"}
  register: link_peer_tried

- name: Require the link to the peer and its speed
  vars:
    link_seen: "{{ link_peer_tried.speeds[lab_peer_nic] }}"
    link_words: "{{ lab_peer_nic }} has {{ link_seen or 'unknown' }} Mbit/s towards {{ lab_peer }}"
    link_slow: "{{ link_words }}, but lab_link_speed is {{ lab_link_speed }}. Check the cable, the transceivers and the switch."
    link_dead: >-
      A packet of {{ lab_mtu }} bytes does not get from {{ inventory_hostname }} ({{ lab_peer_nic }}) to {{ lab_peer }}
      ({{ link_peer_ip }}) and back. Check that the NICs in their lab_peer_nic are cabled together, that both hosts have
      the same lab_mtu and lab_peer_subnet, and that no switch or firewall drops the packet.
  ansible.builtin.assert:
    that: link_peer_tried.reached and link_seen >= lab_link_speed | int
    success_msg: "{{ link_words }}"
    fail_msg: "{{ link_slow if link_peer_tried.reached else link_dead }}"
