---
# Debian packages, and files from the controller ({src, dest, mode}), to add to every guest image.
lab_image_packages: []
lab_image_files: []

# Empty means the mirror of the host that builds.
lab_image_mirror: ""

# Build again although the recipe is unchanged, to pick up newer packages.
lab_image_rebuild: false
