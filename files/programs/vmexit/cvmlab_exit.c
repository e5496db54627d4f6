// SPDX-License-Identifier: MIT
// Times instructions that leave a guest, one call at a time. The parameters choose the instruction; reading
// /sys/kernel/debug/cvmlab_exit runs it and gives the distribution, or the reason why this guest must not run it.
#include <linux/cc_platform.h>
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/kvm_para.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/sort.h>
#include <linux/vmalloc.h>
#include <asm/io.h>
#include <asm/msr.h>
#include <asm/tdx.h>
#include <asm/tsc.h>
#include <uapi/asm/svm.h>
#include <uapi/asm/vmx.h>

enum { WARM_UP = 1000, MAX_COUNT = 10000000, CALIBRATION_MS = 200 };
enum operation { CPUID, RDMSR, HYPERCALL, INB, NOTHING };
enum route { INSTRUCTION, TDCALL, GHCB };

static const char *const operations[] = { "cpuid", "rdmsr", "hypercall", "inb" };
static const char *const paths[] = { "the instruction", "TDG.VP.VMCALL", "VMGEXIT" };

static char *operation = "cpuid";
static uint operand = 1, count = 100000;
static bool direct;
module_param(operation, charp, 0444);
MODULE_PARM_DESC(operation, "cpuid, rdmsr, hypercall or inb");
module_param(operand, uint, 0444);
MODULE_PARM_DESC(operand, "The leaf, the MSR, the hypercall's number or the port");
module_param(count, uint, 0444);
MODULE_PARM_DESC(count, "How many calls to time");
module_param(direct, bool, 0444);
MODULE_PARM_DESC(direct, "Call the host without #VC or #VE, where the instruction would raise one");

// Stock kernels keep the GHCB to themselves. A patched one exports this: with interrupts off, it takes the CPU's GHCB,
// sets rax, rcx and a CPL of 0, makes the call and gives the GHCB back. It returns 0 if the host did as asked.
int cvmlab_ghcb_call(u64 exit_code, u64 exit_info_1, u64 rax, u64 rcx);
static typeof(cvmlab_ghcb_call) *ghcb_call;

static struct dentry *file;

static __always_inline long by_instruction(enum operation op, bool amd)
{
	u32 eax = operand, ebx, ecx = 0, edx;
	long result = operand;

	switch (op) {
	case CPUID:
		// The header of native_cpuid differs between kernels.
		asm volatile("cpuid" : "+a"(eax), "=b"(ebx), "+c"(ecx), "=d"(edx) : : "memory");
		return 0;
	case RDMSR:
		return rdmsr_safe(operand, &eax, &edx);
	case HYPERCALL:
		if (amd)
			asm volatile("vmmcall" : "+a"(result) : : "memory");
		else
			asm volatile("vmcall" : "+a"(result) : : "memory");
		return result != -KVM_ENOSYS;
	case INB:
		inb(operand);
		return 0;
	default:
		return 0;
	}
}

// The first argument goes into R10, where 0 selects the standard calls of Intel's guest-host interface.
static __always_inline long by_tdcall(enum operation op)
{
	switch (op) {
	case CPUID:
		return tdx_kvm_hypercall(0, EXIT_REASON_CPUID, operand, 0, 0);
	case RDMSR:
		return tdx_kvm_hypercall(0, EXIT_REASON_MSR_READ, operand, 0, 0);
	case HYPERCALL:
		return tdx_kvm_hypercall(operand, 0, 0, 0, 0) != -KVM_ENOSYS;
	default:
		return tdx_kvm_hypercall(0, EXIT_REASON_IO_INSTRUCTION, 1, 0, operand);
	}
}

static __always_inline long by_ghcb(enum operation op)
{
	const u64 read_one_byte = BIT(0) | BIT(4);

	switch (op) {
	case CPUID:
		return ghcb_call(SVM_EXIT_CPUID, 0, operand, 0);
	case RDMSR:
		return ghcb_call(SVM_EXIT_MSR, 0, 0, operand);
	case HYPERCALL:
		return ghcb_call(SVM_EXIT_VMMCALL, 0, operand, 0);
	default:
		return ghcb_call(SVM_EXIT_IOIO, (u64)operand << 16 | read_one_byte, 0, 0);
	}
}

static int ascending(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

// Fills `ticks` in ascending order. Interrupts are off for one call at a time, so the guest stays responsive.
static long sample(enum operation op, enum route path, u64 *ticks, uint calls)
{
	bool amd = boot_cpu_has(X86_FEATURE_VMMCALL);

	for (uint i = 0; i < calls; i++) {
		long failed;
		u64 start;

		local_irq_disable();
		start = rdtsc_ordered();
		failed = path == TDCALL ? by_tdcall(op) : path == GHCB ? by_ghcb(op) : by_instruction(op, amd);
		ticks[i] = rdtsc_ordered() - start;
		local_irq_enable();
		if (failed)
			return failed;
		cond_resched();
	}
	sort(ticks, calls, sizeof(*ticks), ascending, NULL);
	return 0;
}

static enum route choose_path(void)
{
	if (direct && cpu_feature_enabled(X86_FEATURE_TDX_GUEST))
		return TDCALL;
	return direct && cc_platform_has(CC_ATTR_GUEST_STATE_ENCRYPT) ? GHCB : INSTRUCTION;
}

static const char *objection(int op, enum route path)
{
	if (op < 0)
		return "operation must be cpuid, rdmsr, hypercall or inb";
	if (count < 1 || count > MAX_COUNT)
		return "count must be from 1 to 10000000";
	if (op == INB && operand > 0xffff)
		return "there is no port above 0xffff";
	if (op == HYPERCALL && operand != KVM_HC_MMU_OP)
		return "only hypercall 2 is sure to do nothing";
	if (op == HYPERCALL && !kvm_para_available())
		return "without KVM a hypercall is an invalid opcode";
	if (op == HYPERCALL && path == INSTRUCTION && cpu_feature_enabled(X86_FEATURE_TDX_GUEST))
		return "a raw VMCALL would crash a TD, whose #VE handler does not emulate it";
	if (path == GHCB && !ghcb_call)
		return "this kernel does not export cvmlab_ghcb_call";
	return NULL;
}

static u64 measure_khz(void)
{
	u64 nanoseconds = ktime_get_raw_ns(), ticks = rdtsc_ordered();

	msleep(CALIBRATION_MS);
	ticks = rdtsc_ordered() - ticks;
	return mul_u64_u64_div_u64(ticks, NSEC_PER_MSEC, ktime_get_raw_ns() - nanoseconds);
}

static void print_time(struct seq_file *out, const char *name, u64 ticks, u64 calls, u64 khz)
{
	seq_printf(out, "%s %llue-12 s\n", name, mul_u64_u64_div_u64(ticks, NSEC_PER_SEC, khz * calls));
}

static void print_distribution(struct seq_file *out, const u64 *ticks, u64 khz)
{
	static const struct { const char *name; uint per_mille; } points[] = {
		{ "min", 0 }, { "p1", 10 }, { "p10", 100 }, { "p25", 250 }, { "median", 500 }, { "p75", 750 },
		{ "p90", 900 }, { "p99", 990 }, { "p99.9", 999 }, { "max", 1000 },
	};
	u64 sum = 0;

	for (uint i = 0; i < count; i++)
		sum += ticks[i];
	print_time(out, "mean", sum, count, khz);
	for (uint i = 0; i < ARRAY_SIZE(points); i++) {
		u64 rank = DIV_ROUND_UP((u64)count * points[i].per_mille, 1000);

		print_time(out, points[i].name, ticks[rank ? rank - 1 : 0], 1, khz);
	}
	seq_printf(out, "median_cycles %llu count\n", ticks[(count - 1) / 2]);
}

static int result_show(struct seq_file *out, void *unused)
{
	int op = match_string(operations, ARRAY_SIZE(operations), operation);
	enum route path = choose_path();
	const char *refusal = objection(op, path);
	u64 *ticks, khz, timer;
	long failed;

	if (refusal) {
		seq_printf(out, "refused: %s\n", refusal);
		return 0;
	}
	ticks = vmalloc_array(max_t(uint, count, WARM_UP), sizeof(*ticks));
	if (!ticks)
		return -ENOMEM;
	khz = tsc_khz ?: measure_khz();
	sample(NOTHING, INSTRUCTION, ticks, WARM_UP);
	timer = ticks[WARM_UP / 2];
	failed = sample(op, path, ticks, WARM_UP) ?: sample(op, path, ticks, count);
	seq_printf(out, "# %s %#x by %s, on a counter of %llu kHz\n", operation, operand, paths[path], khz);
	if (failed) {
		seq_printf(out, "failed: %s %#x gave the status %#lx\n", operation, operand, failed);
	} else {
		print_distribution(out, ticks, khz);
		print_time(out, "timer", timer, 1, khz);
		seq_printf(out, "calls %u count\nend\n", count + WARM_UP);
	}
	vfree(ticks);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(result);

static int __init start(void)
{
	file = debugfs_create_file("cvmlab_exit", 0400, NULL, NULL, &result_fops);
	if (IS_ERR(file))
		return PTR_ERR(file);
	ghcb_call = symbol_get(cvmlab_ghcb_call);
	return 0;
}

static void __exit stop(void)
{
	debugfs_remove(file);
	if (ghcb_call)
		symbol_put(cvmlab_ghcb_call);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Times instructions that leave a guest");
MODULE_LICENSE("Dual MIT/GPL");
