---
# The measured link. With a client, lab_nic joins the bridge and is cabled to the client's lab_client_nic.
lab_bridge: cvmbr0
lab_client: ""
lab_nic: ""
lab_client_nic: ""
lab_mtu: 1500

# From the range kept for benchmarks (RFC 2544). It follows from the host's name, so that it survives
# changes to the inventory and hosts can share a client. The host is .1 in it, the client .2, guests from .10.
lab_subnet: "{{ inventory_hostname | cvm.lab.default_subnet }}"

# The host reaches its guests over this bridge, which never leaves the host.
lab_control_bridge: cvmctl0
lab_control_subnet: 198.19.255.0/24
