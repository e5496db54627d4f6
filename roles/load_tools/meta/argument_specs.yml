---
argument_specs:
  main:
    short_description: Install the programs that send load to guests, on a host and on its client
    options: {}
