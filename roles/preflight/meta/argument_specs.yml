---
argument_specs:
  main:
    short_description: Say whether each host is ready for confidential guests, and if not, why
    description: Changes no setting. The role cvm.lab.lab has its settings, whose names start with lab_preflight.
    options: {}
