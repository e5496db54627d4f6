---
argument_specs:
  main:
    short_description: Refuse bad provisioning settings, and register the others as host_settings_read
    options: {}
