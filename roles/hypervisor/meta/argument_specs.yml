---
argument_specs:
  main:
    short_description: Install QEMU, libvirt and the guest firmware, and check that they work
    description: Its settings are lab_stack and lab_home.
    options: {}
