#!/bin/bash
# Running totals of this guest's exits, every LAB_INTERVAL seconds. plugin_utils/exits.py names the codes.
#
# An exit is counted once, when its vCPU enters the guest again. What KVM traced in between tells its real cause:
# @request is what a vmgexit asked for, and @work is 1 MSR, 2 MMIO, 3 port I/O, 4 CPUID, 5 hypercall or 6 halt.
read -r -d '' program <<'END' || :
tracepoint:kvm:kvm_exit /pid == $1/ {
  @isa[tid] = (uint64)args->isa; @code[tid] = (uint64)args->exit_reason;
  @request[tid] = (uint64)0; @work[tid] = 0; @since[tid] = nsecs;
}
tracepoint:kvm:kvm_vmgexit_enter /pid == $1/ {
  @request[tid] = (uint64)args->exit_reason;
  if (args->exit_reason == 0x80000001 || args->exit_reason == 0x80000002) {
    @work[tid] = 2; @mmio[(uint64)args->info1] = count();
  }
}
tracepoint:kvm:kvm_vmgexit_msr_protocol_enter /pid == $1/ {
  @request[tid] = (uint64)(0x100000000 | (args->ghcb_gpa & 0xfff));
}
tracepoint:kvm:kvm_msr /pid == $1/ { @work[tid] = 1; @msr[args->ecx] = count(); }
tracepoint:kvm:kvm_mmio /pid == $1 && @work[tid] != 2/ { @work[tid] = 2; @mmio[(uint64)args->gpa] = count(); }
tracepoint:kvm:kvm_fast_mmio /pid == $1 && @work[tid] != 2/ { @work[tid] = 2; @mmio[(uint64)args->gpa] = count(); }
tracepoint:kvm:kvm_pio /pid == $1/ { @work[tid] = 3; }
tracepoint:kvm:kvm_cpuid /pid == $1/ { @work[tid] = 4; }
tracepoint:kvm:kvm_hypercall /pid == $1/ { @work[tid] = 5; }
tracepoint:kvm:kvm_vcpu_wakeup /pid == $1/ { @work[tid] = 6; }
tracepoint:kvm:kvm_entry /pid == $1 && @since[tid] != 0/ {
  @exits[@isa[tid], @code[tid], @request[tid], @work[tid]] = count();
  @time[@isa[tid], @code[tid], @request[tid], @work[tid]] = sum(nsecs - @since[tid]);
  @since[tid] = 0;
}
interval:ms:$2 {
  printf("at %llu\n", nsecs); print(@exits); print(@time); print(@msr); print(@mmio); printf("end\n");
}
END
exec bpftrace -q -B line -e "$program" "$LAB_QEMU_PID" "$LAB_INTERVAL_MS"
