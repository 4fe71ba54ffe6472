/* The ring buffer, and the set of traced tasks, which every program shares. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "bpf/abi.h"
#include "vmlinux/vmlinux.h"
#include ARCH_REGISTERS

#define PAGE_BYTES 4096

/* Hits leave the last part of the ring to the records that say which tasks exist. */
#define HIT_LIMIT (RING_BYTES - RING_BYTES / 8)
#define WAKE_LEVEL (RING_BYTES / 4)

struct shared_state state __weak;

struct ring_map {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} ring SEC(".maps") __weak;

struct task_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 17);
	__type(key, __u32);
	__type(value, struct loss);
} tasks SEC(".maps") __weak;

static __always_inline __u32 current_task(void)
{
	return bpf_get_current_pid_tgid();
}

static __always_inline struct record record_now(__u32 kind)
{
	return (struct record){ kind, current_task(), bpf_ktime_get_ns() };
}

static __always_inline __u64 ring_fill(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

/* Reports what the current task has lost. False means that the loss is still unreported. */
static __always_inline bool report_loss(struct loss *loss)
{
	struct lost_record record;

	if (!loss || !loss->hits)
		return true;
	record = (struct lost_record){ record_now(RECORD_LOST), *loss };
	if (bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_NO_WAKEUP))
		return false;
	*loss = (struct loss){ 0 };
	__sync_fetch_and_add(&state.tasks_with_losses, -1);
	return true;
}
