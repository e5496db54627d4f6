---
- name: Let guests through AppArmor
  cvm.lab.footprint:
    only_with_apt: true
    files:
      # Every release's profile includes this file, and each guest's profile is compiled when it starts.
      - path: /etc/apparmor.d/local/abstractions/libvirt-qemu
        text: "{{ hypervisor_apparmor[lab_technology] ~ hypervisor_apparmor_hugetlb ~ hypervisor_apparmor_stacks.guest }}"
        shared: true
      - path: /etc/apparmor.d/local/usr.sbin.libvirtd
        text: "{{ hypervisor_apparmor_stacks.daemon }}"
        shared: true
    then:
      - [sh, -c, 'if [ -e "$0" ] && aa-enabled -q 2>/dev/null; then apparmor_parser --replace "$0"; fi', /etc/apparmor.d/usr.sbin.libvirtd]
