---
argument_specs:
  main:
    short_description: Set up a host's two bridges and the link to its client, now and at every boot
    description: Its settings are those of the Network section in the role lab.
    options: {}
  check:
    short_description: Refuse settings that are incomplete, clash, or would cut a machine off
    options: {}
