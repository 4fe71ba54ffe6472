/* The user registers as a BPF program sees them: the start of the kernel's struct pt_regs. */
#pragma once

struct pt_regs {
	unsigned long regs[31], sp, pc, pstate, orig_x0;
	int syscallno, unused;
};

#define registers_ip(regs) ((regs)->pc)
#define registers_sp(regs) ((regs)->sp)
#define registers_flags(regs) ((regs)->pstate)
#define registers_call(regs) ((long)(regs)->syscallno) /* negative outside a system call */

/* Just before a system call: its number and its first argument. */
#define registers_next_call(all) ((__u32)(all)->regs[8])
#define registers_next_argument(all) ((all)->regs[0])

#define HAS_LINK_REGISTER 1
#define registers_link(all) ((all)->regs[30])

/* No tracepoint marks a page fault, but a counter does. See struct bpf_perf_event_data. */
#define FAULT_SECTION(kind) "perf_event"
#define FAULT_ADDRESS 35

#define KERNEL_STACK_BYTES 16384

#define TIF_32BIT 22
#define is_probe_call(number) ((void)(number), 0)
#define is_foreign_call(task) ((task)->thread_info.flags >> TIF_32BIT & 1)

#define thread_pointer(task) BPF_CORE_READ(task, thread.uw.tp_value)

static __always_inline unsigned long registers_call_argument(struct pt_regs *regs, int index)
{
	unsigned long values[] = { regs->orig_x0, regs->regs[1], regs->regs[2],
				   regs->regs[3], regs->regs[4], regs->regs[5] };

	return values[index];
}

/* A general register by its number in instructions, where 31 is sp; 0 for any other number. */
static __always_inline unsigned long registers_general(struct pt_regs *regs, __u8 number)
{
	unsigned long value = 0;

	if (number < 32)
		bpf_probe_read_kernel(&value, sizeof(value), regs->regs + number);
	return value;
}
