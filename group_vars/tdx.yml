---
# Settings for the Intel hosts. They beat those in all.yml.

# lab_variants: [vm, vm+swiotlb, tdx]
