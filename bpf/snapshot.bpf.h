/* Copies a task's registers and stack, once, when the recorder has asked for that. */
#pragma once

#include "bpf/short_waits.bpf.h"

HASH_MAP(snapshot_requests, __u32, __u8, 1) __weak; /* raised when attaching */

static __always_inline struct snapshot_record *begin_snapshot(struct task_struct *task)
{
	struct snapshot_record *record;
	__u32 id = task->pid;

	if (!bpf_map_lookup_elem(&snapshot_requests, &id) || ring_fill() > state.ring_bytes / 2 ||
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return NULL;
	record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0);
	if (!record)
		return NULL;
	record->head = (struct record){ RECORD_SNAPSHOT, id, bpf_ktime_get_ns() };
	record->size = 0;
	record->is_away = false;
	bpf_probe_read_kernel(record->registers, sizeof(struct pt_regs), user_registers(task));
	record->address = registers_sp(user_registers(task)) & -PAGE_BYTES;
	return record;
}

static __always_inline void send_snapshot(struct snapshot_record *record)
{
	__u32 id = record->head.task; /* Linux 6.1 takes no key from the ring */

	bpf_map_delete_elem(&snapshot_requests, &id);
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

/* For the running task. */
static __noinline void take_snapshot(void)
{
	struct snapshot_record *record;

	send_short_waits(find_current());
	record = begin_snapshot(bpf_get_current_task_btf());
	if (!record)
		return;
	for (__u64 at = 0; at < SNAPSHOT_BYTES; at += PAGE_BYTES) {
		/* The stack pointer may be in a page that has yet to be touched. */
		if (bpf_probe_read_user(record->stack + at, PAGE_BYTES,
					(void *)record->address + at) &&
		    at)
			break;
		record->size = at + PAGE_BYTES;
	}
	send_snapshot(record);
}

static __always_inline void offer_snapshot(void)
{
	if (state.awaited_snapshots)
		take_snapshot();
}
