/*
 * Stops seized threads where that disturbs no system call: on the way out of one, or in their own
 * code. A signal does that, as ptrace reports it. It is one that the process would not act on.
 */
#include <asm-generic/errno-base.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/fence/abi.h"
#include "bpf/kernel.bpf.h"
#include ARCH_REGISTERS

char LICENSE[] SEC("license") = "Dual MIT/GPL";

volatile struct fence_state fence;

/* The iterator's is too large for the stack, and only one thread runs it. */
static struct fenced_thread listed;

static __always_inline struct pt_regs *registers_of(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline __u32 lowest_signal(__u64 signals)
{
	__u32 signal = 1;

	for (__u32 bits = 32; bits; bits /= 2) {
		if (signals & ((1ULL << bits) - 1))
			continue;
		signals >>= bits;
		signal += bits;
	}
	return signal;
}

static __always_inline void stop_current(struct task_struct *task)
{
	__u64 usable = fence.harmless_signals & ~task->blocked.sig[0];

	if (!task->ptrace || (__u32)BPF_CORE_READ(task, parent, pid) != fence.tracer ||
	    task_id_at_level(task, fence.level) == fence.borrowed)
		return;
	/* It is going to stop anyway. */
	if (task->jobctl & JOBCTL_TRAP_STOP || task->pending.signal.sig[0] & ~task->blocked.sig[0])
		return;
	if (usable)
		bpf_send_signal_thread(lowest_signal(usable));
	else if (fence.height == FENCE_TIGHT)
		bpf_send_signal_thread(SIGSTOP);
}

SEC("raw_tp/sys_exit")
int on_call_end(struct bpf_raw_tracepoint_args *context)
{
	if (fence.height >= FENCE_UP || (fence.height && (long)context->args[1] == -EINTR))
		stop_current(bpf_get_current_task_btf());
	return 0;
}

/* The recorder also runs this in an interrupt of the processor that a thread is on. */
SEC("raw_tp/hrtimer_expire_entry")
int on_interrupt(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (fence.height >= FENCE_UP && task->ptrace && registers_call(registers_of(task)) < 0)
		stop_current(task);
	return 0;
}

SEC("iter/task")
int list_thread(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	__u32 state;

	if (!task || task->flags & (PF_EXITING | PF_IO_WORKER))
		return 0;
	state = task->__state;
	listed.id = task_id_at_level(task, fence.level);
	listed.cpu = BPF_CORE_READ(task, wake_cpu);
	listed.call = (__s32)registers_call(registers_of(task));
	listed.pending_signals = task->pending.signal.sig[0];
	if (state & TASK_TRACED)
		listed.state = FENCED_STOPPED;
	else if (state & TASK_INTERRUPTIBLE && listed.call >= 0)
		listed.state = FENCED_ASLEEP;
	else
		listed.state = FENCED_RUNNING;
	bpf_probe_read_kernel(listed.registers, sizeof(struct pt_regs), registers_of(task));
	bpf_seq_write(context->meta->seq, &listed, sizeof(listed));
	return 0;
}

/* The tracer's thread runs this. */
SEC("raw_tp")
int meet_tracer(void *context __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();

	fence.tracer = task->pid;
	fence.level = BPF_CORE_READ(task, thread_pid, level);
	return 0;
}
