---
# Settings for the Intel hosts. They beat those in all.yml.

# lab_variants: [vm, vm+swiotlb, tdx]

# Debian's kernel cannot host TDX. With these, site.yml builds one that can; see docs/stacks.md.
# lab_stack: backports
# lab_build: debian-tdx
