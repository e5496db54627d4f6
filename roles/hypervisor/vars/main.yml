---
hypervisor_common_packages:
  - openssh-client
  - ovmf
  - python3-libvirt
  - python3-lxml
  - qemu-system-x86
  - qemu-utils

hypervisor_distributions:
  Debian:
    oldest: "13"
    stacks: [distribution, backports, existing]
    # Not libvirt-daemon-system, which brings a NAT network, dnsmasq and firewall rules that the lab has no use for.
    packages: [libvirt-clients, libvirt-daemon, libvirt-daemon-driver-qemu]
  Ubuntu:
    oldest: "24.04"
    stacks: [distribution, existing]
    packages: [libvirt-clients, libvirt-daemon-system]

hypervisor_distribution: "{{ hypervisor_distributions[ansible_facts.distribution] }}"
