/* How tasks join and leave the traced set, and the records that say so. */
#pragma once

#include "bpf/ring.bpf.h"

#define DEEPEST_CGROUP 32

HASH_MAP(target_processes, __u32, __u8, 1) __weak;

static __always_inline struct task_record describe(__u32 kind, struct task_struct *task)
{
	struct task_record record;

	__builtin_memset(&record, 0, sizeof(record));
	record.head = record_now(kind);
	record.process = task->tgid;
	record.visible_id = visible_id(task);
	record.code = BPF_CORE_READ(task, mm, start_code);
	BPF_CORE_READ_STR_INTO(&record.comm, task, comm);
	return record;
}

static __always_inline bool send(struct task_record *record)
{
	if (!bpf_ringbuf_output(&ring, record, sizeof(*record), BPF_RB_FORCE_WAKEUP))
		return true;
	__sync_fetch_and_add(&state.lost_task_records, 1);
	return false;
}

/* An entry is too large to be made on the stack. */
__u64 blank_task[sizeof(struct traced_task) / sizeof(__u64)] __weak;

static __always_inline void follow(struct task_struct *task)
{
	__u32 id = task->pid;
	long status = bpf_map_update_elem(&tasks, &id, blank_task, BPF_NOEXIST);
	struct traced_task *own = bpf_map_lookup_elem(&tasks, &id);

	if (status || !own) {
		__sync_fetch_and_add(&state.lost_task_records, status != -EEXIST);
		return;
	}
	own->id = id;
	own->visible_id = visible_id(task);
	__sync_fetch_and_add(&task_buckets[id % TASK_BUCKETS], 1);
	__sync_fetch_and_add(&state.live_tasks, 1);
}

static __always_inline void forget(__u32 task)
{
	if (bpf_map_delete_elem(&tasks, &task))
		return;
	__sync_fetch_and_add(&task_buckets[task % TASK_BUCKETS], -1);
	__sync_fetch_and_add(&state.live_tasks, -1);
}

static __always_inline bool is_in_target_cgroup(struct task_struct *task)
{
	struct cgroup *group = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int i = 0; group && i < DEEPEST_CGROUP; i++) {
		if (BPF_CORE_READ(group, kn, id) == state.target)
			return true;
		group = BPF_CORE_READ(group, self.parent, cgroup);
	}
	return false;
}

static __always_inline bool is_in_target_process(struct task_struct *task)
{
	__u32 process = visible_id(BPF_CORE_READ(task, group_leader));

	return bpf_map_lookup_elem(&target_processes, &process);
}

/* Whether a task is one of those that the recorder attaches to. */
static __always_inline bool is_target(struct task_struct *task)
{
	if (!features.attaches || !state.target_kind || task->flags & (PF_KTHREAD | PF_EXITING) ||
	    (__u32)task->tgid == state.recorder)
		return false;
	if (state.target_kind == TARGET_PROCESS)
		return is_in_target_process(task);
	if (state.target_kind == TARGET_CGROUP ?
		    !is_in_target_cgroup(task) :
		    (__u64)BPF_CORE_READ(task, mm, exe_file, f_inode) != state.target)
		return false;
	return visible_id(task);
}

/* The record goes first, so that it precedes all others of the task. */
static __always_inline void adopt(struct task_struct *task, bool at_exec)
{
	struct task_record record = describe(RECORD_ADOPT, task);

	record.head.task = task->pid;
	record.other = visible_id(BPF_CORE_READ(task, group_leader));
	record.by_exec = at_exec;
	send(&record);
	follow(task);
	if (!(task->flags & PF_EXITING))
		return;
	record.head.kind = RECORD_EXIT; /* it may be past the tracepoint already */
	record.other = 0;
	send(&record);
	forget(record.head.task);
}
