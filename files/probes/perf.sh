#!/bin/bash
# perf's counts for this guest's QEMU, each line behind the uptime. :H counts in the host, and :G in the guest.
events=kvm:kvm_exit
for event in instructions branch-misses dTLB-load-misses L1-dcache-load-misses; do
  events+=,$event:H,$event:G
done
perf stat --field-separator , --log-fd 1 --interval-print "$LAB_INTERVAL_MS" --event "$events" --pid "$LAB_QEMU_PID" |
  while read -r line; do
    read -r now _ </proc/uptime
    echo "$now,$line"
  done
