---
# Each use of host_settings_desired reads the settings anew, so an end takes its mtu, queues and offloads in one piece.
link_measured:
  name: measured
  bridge: "{{ lab_bridge }}"
  nic: "{{ lab_nic if lab_client else '' }}"
  address: "{{ lab_subnet | cvm.lab.host_address }}"
link_control:
  name: control
  bridge: "{{ lab_control_bridge }}"
  address: "{{ lab_control_subnet | cvm.lab.host_address }}"
link_to_peer:
  name: peer
  bridge: cvmpeer0
  nic: "{{ lab_peer_nic }}"
  address: "{{ inventory_hostname | cvm.lab.peer_address(lab_peer, lab_peer_subnet) }}"
link_of_client:
  name: "{{ inventory_hostname | cvm.lab.client_end }}"
  nic: "{{ lab_client_nic }}"
  address: "{{ lab_subnet | cvm.lab.client_address }}"

link_host_ends:
  - "{{ host_settings_desired.nic | combine(link_measured, {} if lab_client else {'queues': 0, 'offloads': ''}) }}"
  - "{{ link_control }}"
link_peer_ends: ["{{ host_settings_desired.nic | combine(link_to_peer) }}"]
link_client_ends: ["{{ host_settings_desired.nic | combine(link_of_client) }}"]

link_machines: "{{ [inventory_hostname] + ([lab_client] if lab_client else []) }}"
link_ends: "{{ {inventory_hostname: link_host_ends + (link_peer_ends if lab_peer else []), lab_client: link_client_ends} }}"
link_client_ip: "{{ lab_subnet | cvm.lab.client_address | split('/') | first }}"
link_client_ping: {device: "{{ lab_bridge }}", address: "{{ link_client_ip }}", mtu: "{{ lab_mtu | int }}"}
link_peer_ip: "{{ lab_peer | cvm.lab.peer_address(inventory_hostname, lab_peer_subnet) | split('/') | first }}"

link_files:
  - path: /usr/local/sbin/cvmlab-link
    text: "{{ lookup('ansible.builtin.file', 'cvmlab-link', rstrip=false) }}"
    mode: "755"
  - path: /etc/systemd/system/cvmlab-link@.service
    text: "{{ lookup('ansible.builtin.file', 'cvmlab-link@.service', rstrip=false) }}"
