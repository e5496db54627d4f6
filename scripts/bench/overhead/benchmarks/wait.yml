---
title: Only waits, in the guest
run: sleep "$seconds"; echo "$seconds"
params: {copy: 1}
metrics:
  waited: {regex: '^([\d.]+)$', unit: s}
