---
title: The first against the second touch of a large mapping
experiment: memory
image: memory
programs: [../programs/first-touch.c]
fresh: true
# Half of the guest's memory: in the medium guest, the 32 GiB of Misono et al.
run: first-touch "${mib:-$((LAB_MEMORY >> 21))}"
parser: figures
metrics:
  first: {better: lower}
  second: {better: lower}
  mapping: {}
params: {mib: ""}
seconds: 45
limit: 30m
cases:
  default: {}
  prealloc: {variant: {prealloc: true}}
  eager: {variant: {accept: eager}}
  prealloc-eager: {variant: {prealloc: true, accept: eager}}
profiles:
  smoke: {cases: [default], params: {mib: 32}, seconds: 1, limit: 2m}
  quick: {cases: [default]}
