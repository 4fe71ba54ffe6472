/* The kernel's types and helpers, as all BPF objects use them. */
#pragma once

#include <bpf/bpf_core_read.h>

#include "vmlinux/vmlinux.h"

#define HASH_MAP(name, key_type, value_type, most)    \
	struct name##_map {                           \
		__uint(type, BPF_MAP_TYPE_HASH);      \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(max_entries, most);            \
		__type(key, key_type);                \
		__type(value, value_type);            \
	} name SEC(".maps")

/* A task has one id for each level of PID namespaces that it is in. */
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
