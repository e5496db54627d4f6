---
title: An OpenMP stencil with a barrier after every step
experiment: compute
image: compute
programs: [../programs/barriers.c]
run: |
  [[ $policy == default ]] || export OMP_WAIT_POLICY=$policy
  barriers "$LAB_VCPUS" "$cells" "$seconds"
metrics:
  step_rate: {json: rate, unit: 1/s, better: higher}
params: {cells: 8192}
cases:
  default: {params: {policy: default}}
  active: {params: {policy: active}}
  passive: {params: {policy: passive}}
profiles:
  smoke: {cases: [active, passive], seconds: 0.5}
  quick: {cases: [active, passive], seconds: 3}
  paper: {seconds: 20, sizes: [small, medium, large, xlarge]}
