---
argument_specs:
  main:
    short_description: Set a host's kernel, command line and module options, and reboot to try them if allowed
    options: {}
