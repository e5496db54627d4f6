---
# Settings for the AMD hosts. They beat those in all.yml.

# lab_variants: [vm, vm+swiotlb, snp]
