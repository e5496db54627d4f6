---
argument_specs:
  main:
    short_description: Check and build the stacks in lab_build
    options:
      stack_optional:
        type: bool
        description: Whether it is all right that no host names a stack.
  install:
    short_description: Install the stacks that were built
    options: {}
  count:
    short_description: Build what the trusted base consists of, and count platform firmware
    options: {}
