---
title: Time to start and to shut down, and the host memory of an idle guest
experiment: boot
image: base
fresh: true
observe: life
no_native: it times a guest's boot
# The guest idles before it is weighed.
run: sleep "$seconds"
seconds: 3
# Of the shutdown. A host takes minutes to reclaim a large TD's memory.
limit: 30m
parser: boot
metrics:
  total: {better: lower}
  phase.*: {better: lower}
  subphase.*: {optional: true}
  shutdown: {better: lower}
  shutdown_host: {optional: true}
  host_memory: {better: lower, optional: true}
  qemu_rss: {optional: true}
cases:
  default: {}
  prealloc: {variant: {prealloc: true}}
  eager: {variant: {accept: eager}}
  prealloc-eager: {variant: {prealloc: true, accept: eager}}
profiles:
  smoke: {cases: [default], sizes: [tiny], seconds: 0.5, limit: 2m}
  quick: {cases: [default, prealloc, eager], sizes: [1x8G, 8x8G, 8x32G]}
  paper:
    sizes: [8x8G, 8x16G, 8x32G, 8x64G, 8x128G, 8x256G, 1x8G, 16x8G, 28x8G, 56x8G]
    seconds: 10
