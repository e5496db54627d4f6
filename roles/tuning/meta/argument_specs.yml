---
argument_specs:
  main:
    short_description: Set SMT, frequency scaling and the like, and read them back
    options: {}
