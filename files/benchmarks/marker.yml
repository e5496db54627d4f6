---
title: Whether the host can read the guest's memory
experiment: confidentiality
no_native: it searches a guest's memory from its host
# The marker is born in the guest and stays in its RAM. Only its hex spelling leaves, and that inside SSH.
run: |
  head -c 32 /dev/urandom >/dev/shm/marker
  od -An -v -tx1 /dev/shm/marker | tr -d ' \n'
examine: marker
seconds: 3
metrics:
  found: {json: found, unit: count}
  searched: {json: searched, unit: B}
profiles:
  smoke: {sizes: [tiny]}
  quick: {sizes: [tiny]}
  paper: {sizes: [small]}
