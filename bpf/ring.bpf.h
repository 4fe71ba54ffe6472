/* The ring buffer, and the set of traced tasks, which every program shares. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/abi.h"
#include "bpf/kernel.bpf.h"
#include ARCH_REGISTERS

#define PAGE_BYTES 4096

/* Hits leave the last part of the ring to the records that say which tasks exist. */
#define HIT_LIMIT (state.ring_bytes - state.ring_bytes / 8)

#define TASK_BUCKETS 8192

const volatile struct features features __weak;
struct shared_state state __weak;

/* Counts the traced tasks by the low bits of their ids, to spare other tasks the map lookup. */
__u32 task_buckets[TASK_BUCKETS] __weak;

#define MOST_POLLED 48
#define MOST_SELECTED 256

struct polled {
	__s32 descriptor;
	__u16 events, results;
};

/* The facts of a task's present or last wait, from which its records can be made later. */
struct wait_stash {
	__u64 reported; /* equals the task's `left` once the leaving record has been sent */
	__u64 swept; /* likewise once a sweep is about to send it */
	__u64 task; /* the kernel's address of it */
	__u64 ip, sp, argument;
	__u32 number, cpu;
	__u8 state, awaits;
	bool is_own_work, is_waking_sent;
	__u32 polled_count;
	__u64 woken, signals;
	__u64 last_sample, last_length; /* the latter of its last sleep, or 0 if that was thinned */
	struct party_record rival, waker;
	/* Of the task's memory, which cannot be read once it has left. */
	union {
		__u32 futex_words[3];
		char path[PATH_BYTES];
		struct polled polled[MOST_POLLED];
		__u8 selected[2][MOST_SELECTED / 8]; /* for reading, and for writing */
	};
};

struct traced_task {
	struct loss loss;
	__u32 id, visible_id;
	__u64 left; /* when it left its processor; 0 while it has one */
	__u64 stackless_sleep; /* when its last reported sleep began, until that has a user stack */
	__u64 registers; /* the kernel's address of its user registers, once it has left */
	bool is_spinning; /* in a hold */
	bool is_changing_code; /* by its present system call */
	bool is_expected_to_spawn; /* the parking thread is waiting for its fork or exec */
	struct wait_totals short_waits;
	struct wait_stash wait;
};

struct ring_map {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps") __weak;

HASH_MAP(tasks, __u32, struct traced_task, 1 << 17) __weak;

static __always_inline __u32 current_task(void)
{
	return bpf_get_current_pid_tgid();
}

static __always_inline struct traced_task *find_traced(__u32 id)
{
	return task_buckets[id % TASK_BUCKETS] ? bpf_map_lookup_elem(&tasks, &id) : NULL;
}

static __always_inline struct traced_task *find_current(void)
{
	return find_traced(current_task());
}

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline __u64 link_of(struct pt_regs *regs __attribute__((unused)))
{
	return HAS_LINK_REGISTER ? registers_link(regs) & state.address_mask : 0;
}

static __always_inline struct upid *visible_number(struct task_struct *task)
{
	return task_number(task, state.recorder_level);
}

/* The task's id in the recorder's PID namespace; 0 if it has none there. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct upid *number = visible_number(task);

	if (BPF_CORE_READ(task, thread_pid, level) < state.recorder_level ||
	    (__u64)BPF_CORE_READ(number, ns) != state.recorder_namespace)
		return 0;
	return BPF_CORE_READ(number, nr);
}

static __always_inline struct record record_now(__u32 kind)
{
	return (struct record){ kind, current_task(), bpf_ktime_get_ns() };
}

static __always_inline __u64 ring_fill(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

static __always_inline __u64 wake_flag(__u64 fill, __u64 margin)
{
	return fill - state.wake_level < margin ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void count_loss_of(struct traced_task *own, __u64 highest)
{
	if (!own)
		return;
	if (!own->loss.hits++)
		__sync_fetch_and_add(&state.tasks_with_losses, 1);
	if (highest > own->loss.highest)
		own->loss.highest = highest;
}

/* Reports what a task has lost. False means that the loss is still unreported. */
static __always_inline bool report_loss(struct traced_task *own)
{
	struct lost_record record;

	if (!own || !own->loss.hits)
		return true;
	record = (struct lost_record){ { RECORD_LOST, own->id, bpf_ktime_get_ns() },
				       own->loss,
				       own->visible_id };
	if (bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		return false;
	own->loss = (struct loss){ 0 };
	__sync_fetch_and_add(&state.tasks_with_losses, -1);
	return true;
}
