---
title: Prime numbers in one thread per vCPU
experiment: compute
image: compute
packages: [sysbench]
run: sysbench cpu --threads="$LAB_VCPUS" --cpu-max-prime="$max_prime" --time="$seconds" run
parser: sysbench
metrics:
  events_rate: {better: higher}
  latency_p95: {optional: true}
params: {max_prime: 10000}
cases:
  cpu: {}
profiles:
  smoke: {seconds: 1}
  quick: {seconds: 5}
  paper: {seconds: 30, sizes: [small, medium, large, xlarge]}
