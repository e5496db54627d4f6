---
argument_specs:
  main:
    short_description: Find out which kinds of guest a host can try
    description: Registers C(selftest_kinds), and the host's evidence for the bug report.
    options: {}
