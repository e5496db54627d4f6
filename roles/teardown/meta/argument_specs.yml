---
argument_specs:
  main:
    short_description: Give a host and its client back as they were
    options: {}
