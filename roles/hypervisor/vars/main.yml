---
hypervisor_libvirt:
  # Not libvirt-daemon-system, which brings a NAT network, dnsmasq and firewall rules that the lab has no use for.
  Debian: [libvirt-clients, libvirt-daemon, libvirt-daemon-driver-qemu]
  Ubuntu: [libvirt-clients, libvirt-daemon-system]
hypervisor_stack: [ovmf, qemu-system-x86, qemu-utils]
# These only drive the stack, so they keep getting security updates.
hypervisor_tools: [python3-libvirt, python3-lxml]
# Newer releases have the confidential guests' firmware in packages of its own.
hypervisor_firmware: {snp: [ovmf-amdsev], tdx: [ovmf-inteltdx]}
hypervisor_quote_packages: [tdx-qgs, libsgx-dcap-default-qpl]
hypervisor_wants_quotes: "{{ lab_technology == 'tdx' and host_settings_desired.policy.quote_service }}"
hypervisor_backports: "{{ hypervisor_system.codename ~ '-backports' if lab_stack == 'backports' else '' }}"
hypervisor_origin: "{{ hypervisor_backports or host_settings_desired.source.list | regex_findall('(?m)^(?:URIs|Suites): (.*)') | join(' ') }}"

# libvirt 11.3 has no rule for /dev/sev, and no release has one for the quote service.
hypervisor_apparmor: {snp: "/dev/sev rw,\n", tdx: "/{,var/}run/tdx-qgs/qgs.socket rw,\n"}
# To AppArmor a memfd of huge pages is a file "/" of QEMU's own. `owner` keeps the real one out of it.
hypervisor_apparmor_hugetlb: "owner / rw,\n"
# The profiles know only the distribution's QEMU.
hypervisor_apparmor_stacks:
  daemon: |
    "{{ lab_home }}/stacks/qemu-*/bin/qemu-system-x86_64" PUx,
  guest: |
    "{{ lab_home }}/stacks/qemu-*/bin/qemu-system-x86_64" rmix,
    "{{ lab_home }}/stacks/qemu-*/share/**" rk,
