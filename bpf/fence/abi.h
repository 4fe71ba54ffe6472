/* What the fence's programs share with the recorder; see user/record/host/bpf/fence.h. */
#pragma once

#include <linux/types.h>

enum fence_height {
	FENCE_DOWN,
	FENCE_LOW, /* it stops only the threads whose calls were interrupted */
	FENCE_UP,
	FENCE_TIGHT, /* a thread that blocks all harmless signals gets SIGSTOP */
};

enum fenced_state {
	FENCED_RUNNING, /* or it will be, without passing the fence */
	FENCED_ASLEEP, /* in a system call, behind which the fence stands */
	FENCED_STOPPED,
};

struct fenced_thread {
	__u32 id, state, cpu;
	__s32 call; /* negative outside a system call */
	__u64 pending_signals; /* its own, a bit for each */
	__u64 registers[40]; /* a struct pt_regs */
};

struct fence_state {
	__u32 height;
	__u32 tracer; /* only its tracees are stopped */
	__u32 borrowed; /* the thread that passes freely */
	__u32 level; /* of its PID namespace */
	__u64 harmless_signals; /* a bit for each */
};
