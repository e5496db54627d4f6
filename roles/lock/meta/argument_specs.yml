---
argument_specs:
  main:
    short_description: Take the lock of a host and of its client, as experiments do
    options: {}
  host:
    short_description: Take the lock of the host alone
    options: {}
