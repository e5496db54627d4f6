---
argument_specs:
  main:
    short_description: Set a host's kernel, command line and module options, and reboot to try them if allowed
    options:
      host_boot_kernel:
        type: str
        description: An installed kernel's release, to boot in place of the one that the settings name.
