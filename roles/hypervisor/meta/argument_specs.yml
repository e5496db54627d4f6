---
argument_specs:
  main:
    short_description: Install QEMU, libvirt and the guest firmware, and check that they work
    description: It runs after the role host_settings.
    options: {}
