---
argument_specs:
  main:
    short_description: Install the apt packages that are missing
    description: It upgrades nothing by itself, and needs no network when nothing is missing.
    options:
      packages_names:
        type: list
        elements: str
        required: true
        description: The packages.
      packages_backports:
        type: bool
        default: false
        description: Take them from Debian's backports, which are added to the machine's sources if need be.
