---
link_host_ends:
  - name: measured
    bridge: "{{ lab_bridge }}"
    nic: "{{ lab_nic if lab_client else '' }}"
    address: "{{ lab_subnet | cvm.lab.host_address }}"
    mtu: "{{ lab_mtu }}"
  - name: control
    bridge: "{{ lab_control_bridge }}"
    address: "{{ lab_control_subnet | cvm.lab.host_address }}"

# Named after the host, so that hosts can share a client, and even its NIC.
link_client_ends:
  - name: to-{{ inventory_hostname | regex_replace('[^A-Za-z0-9_.-]', '_') }}
    nic: "{{ lab_client_nic }}"
    address: "{{ lab_subnet | cvm.lab.client_address }}"
    mtu: "{{ lab_mtu }}"

link_machines: "{{ [inventory_hostname] + ([lab_client] if lab_client else []) }}"
link_ends: "{{ {inventory_hostname: link_host_ends, lab_client: link_client_ends} }}"
link_session_of: "{{ link_sessions.results | items2dict(key_name='item', value_name='stdout') }}"
link_client_ip: "{{ lab_subnet | cvm.lab.client_address | split('/') | first }}"

link_files:
  - path: /usr/local/sbin/cvmlab-link
    mode: "0755"
  - path: /etc/systemd/system/cvmlab-link@.service
    mode: "0644"
