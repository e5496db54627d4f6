---
# Debian packages, and files from the controller ({src, dest, mode}), to add to every guest image.
lab_image_packages: []
lab_image_files: []

# Empty means the mirror of the host that builds.
lab_image_mirror: ""

# Build again although the recipe is unchanged, to pick up newer packages.
lab_image_rebuild: false

# Room for a guest's own files. It takes no space on the host until it is used.
lab_image_free: 8G

# Programs that Debian lacks, by name: {src, checksum, packages}. See docs/supplied.md.
lab_supplied: {}
