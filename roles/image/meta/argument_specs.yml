---
argument_specs:
  main:
    short_description: Build guest images once and put the same bytes on every host
    description: >-
      Runs in a linear play. Sets the fact image_built, which maps each name to the image's id, recipe,
      dir, manifest and kernel.
    options:
      image_wanted:
        type: dict
        required: true
        description: >-
          Maps an image's name to its packages (Debian's), programs (absolute paths of C files and build folders on the
          controller) and supplied (as the planner settles lab_supplied).
