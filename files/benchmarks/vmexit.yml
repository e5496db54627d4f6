---
title: The cost of an instruction that leaves the guest
experiment: vmexit
programs: [../programs/vmexit]
observe: exits
no_native: it times a guest's exits, from a module in the guest's kernel
setup: |
  if [[ -d /sys/module/cvmlab_exit ]]; then rmmod cvmlab_exit; fi
  modprobe cvmlab_exit operation="$operation" operand="$operand" direct="$direct" count="$count"
run: taskset --cpu-list 0 cat /sys/kernel/debug/cvmlab_exit
parser: vmexit
metrics:
  median: {better: lower}
  mean: {better: lower}
  min: {}
  p*: {}
  max: {}
  median_cycles: {}
  timer: {}
  exits_per_call: {optional: true}
  reaches_host: {optional: true}
params: {count: 100000, direct: 0}
seconds: 2
# A direct call skips #VC or #VE. A guest that has neither runs the instruction, so that each case has its baseline.
cases:
  cpuid-1: {params: {operation: cpuid, operand: 0x1}}
  cpuid-40000000: {params: {operation: cpuid, operand: 0x40000000}}
  rdmsr-1b: {params: {operation: rdmsr, operand: 0x1b}}
  inb-40: {params: {operation: inb, operand: 0x40}}
  hypercall:
    params: {operation: hypercall, operand: 2}
    skip:
      tdx: "a raw VMCALL would crash a TD, whose #VE handler does not emulate it; see hypercall-direct"
      tcg: &no-kvm without KVM a hypercall is an invalid opcode, which would crash the guest
  cpuid-1-direct:
    params: {operation: cpuid, operand: 0x1, direct: 1}
    skip: &no-ghcb
      no_ghcb: &unpatched a stock kernel does not let modules use the GHCB; build one with the patch kernel-direct-exits
  cpuid-40000000-direct: {params: {operation: cpuid, operand: 0x40000000, direct: 1}, skip: *no-ghcb}
  rdmsr-1b-direct: {params: {operation: rdmsr, operand: 0x1b, direct: 1}, skip: *no-ghcb}
  inb-40-direct: {params: {operation: inb, operand: 0x40, direct: 1}, skip: *no-ghcb}
  hypercall-direct:
    params: {operation: hypercall, operand: 2, direct: 1}
    skip: {no_ghcb: *unpatched, tcg: *no-kvm}
profiles:
  smoke: {cases: [cpuid-1, rdmsr-1b, inb-40, hypercall, cpuid-1-direct], params: {count: 20000}, seconds: 1}
