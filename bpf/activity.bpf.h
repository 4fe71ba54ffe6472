/* What the records of the scheduler and of kernel frames have in common. */
#pragma once

#include "bpf/ring.bpf.h"

/* Looks into one of the recorder's tables of system calls. */
static __always_inline __u8 call_trait(const __u8 *table, __u32 number)
{
	__u64 index = number;

	asm volatile("" : "+r"(index));
	return index < sizeof(state.call_strings) ? table[index] : 0;
}

/* The system call that a task is in, or NO_CALL. */
static __always_inline __u32 call_in(struct task_struct *task, struct pt_regs *regs)
{
	long number = registers_call(regs);

	if (number < 0 || is_probe_call(number))
		return NO_CALL;
	return is_foreign_call(task) ? number | FOREIGN_CALL : number;
}

static __always_inline __u32 current_call(struct task_struct *task)
{
	return call_in(task, user_registers(task));
}

/* A ptraced task that a signal has stopped is in a ptrace stop too. */
static __always_inline bool is_held(struct task_struct *task)
{
	return (__u32)BPF_CORE_READ(task, parent, pid) == state.heart_id &&
	       !(BPF_CORE_READ(task, signal, flags) & SIGNAL_STOP_STOPPED) &&
	       !BPF_CORE_READ(task, signal, group_stop_count);
}

static __always_inline __u8 state_of(struct task_struct *task, bool preempted, __u32 bits)
{
	if (preempted || !bits)
		return LEFT_RUNNABLE;
	if (bits & TASK_TRACED)
		return is_held(task) ? LEFT_HELD : LEFT_STOPPED;
	if (bits & TASK_STOPPED)
		return LEFT_STOPPED;
	return bits & TASK_UNINTERRUPTIBLE && !(bits & TASK_NOLOAD) ? LEFT_UNINTERRUPTIBLE :
								      LEFT_ASLEEP;
}

static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

static __always_inline void begin_activity(struct activity_record *record, __u32 kind,
					   const struct traced_task *own)
{
	*record = (struct activity_record){ record_now(kind), .visible_id = own->visible_id };
}

/* In the middle of an exec, the registers may be the new program's. */
static __always_inline void locate_activity(struct activity_record *record,
					    struct task_struct *task, __u64 ip, __u64 sp)
{
	if (BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return;
	record->ip = ip;
	record->sp = sp;
}

/* A tracepoint cannot wait for room, so it may use a part of the ring where hits already wait. */
static __always_inline bool has_room(struct traced_task *own)
{
	return ring_fill() < HIT_LIMIT + state.ring_bytes / 16 && report_loss(own);
}

static __always_inline void send_activity(struct activity_record *record, __u64 size,
					  struct traced_task *own)
{
	/* A sum as the margin would make Linux 6.12's verifier forget the bounds of the size. */
	if (!has_room(own) ||
	    bpf_ringbuf_output(&ring, record, size, wake_flag(ring_fill(), 2 * size)))
		count_loss_of(own, 0);
}
