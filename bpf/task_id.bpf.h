/* A task's ids, of which it has one for each PID namespace that it lies in. */
#pragma once

#include <bpf/bpf_core_read.h>

#include "vmlinux/vmlinux.h"

static __always_inline struct upid *task_number(struct task_struct *task, __u32 level)
{
	return (void *)BPF_CORE_READ(task, thread_pid) +
	       bpf_core_field_offset(struct pid, numbers) +
	       (__u64)level * bpf_core_type_size(struct upid);
}

static __always_inline __u32 task_id_at_level(struct task_struct *task, __u32 level)
{
	struct upid *number = task_number(task, level);

	return BPF_CORE_READ(number, nr);
}
