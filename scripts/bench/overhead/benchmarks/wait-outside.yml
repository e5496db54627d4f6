---
title: Only waits, on the client
runs_on: client
run: sleep "$seconds"; echo "$seconds"
params: {copy: 1}
metrics:
  waited: {regex: '^([\d.]+)$', unit: s}
