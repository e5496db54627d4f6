---
argument_specs:
  main:
    short_description: Refuse variables that are nearly, but not quite, settings
    options: {}
