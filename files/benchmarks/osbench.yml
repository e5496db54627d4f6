---
title: System calls, pipes, context switches, processes, file copy and shell scripts
experiment: compute
image: compute
programs: [../programs/osbench.c]
run: osbench "$test" "${copies/vcpus/$LAB_VCPUS}" "$seconds"
metrics:
  rate: {json: rate, unit: 1/s, better: higher}
params: {copies: 1}
cases:
  syscall: {params: {test: syscall}}
  syscall-all: {params: {test: syscall, copies: vcpus}}
  pipe: {params: {test: pipe}}
  pipe-all: {params: {test: pipe, copies: vcpus}}
  switch: {params: {test: switch}}
  switch-all: {params: {test: switch, copies: vcpus}}
  fork: {params: {test: fork}}
  fork-all: {params: {test: fork, copies: vcpus}}
  exec: {params: {test: exec}}
  exec-all: {params: {test: exec, copies: vcpus}}
  copy:
    params: {test: copy}
    metrics: &bytes
      throughput: {json: rate, unit: B/s, better: higher}
  copy-all: {params: {test: copy, copies: vcpus}, metrics: *bytes}
  shell: {params: {test: shell}}
  shell-all: {params: {test: shell, copies: vcpus}}
profiles:
  smoke: {cases: &all [syscall-all, pipe-all, switch-all, fork-all, exec-all, copy-all, shell-all], seconds: 0.3}
  quick: {cases: *all, seconds: 2}
  paper: {seconds: 10}
