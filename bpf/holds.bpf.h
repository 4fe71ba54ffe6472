/*
 * Holds a task until the recorder has dealt with one of its records. BPF cannot sleep until an
 * event, so the task spins. After a while it asks to be parked; see
 * user/record/host/ptrace/parking.h.
 */
#pragma once

#include "bpf/ring.bpf.h"

/* A hold ends after this many rounds even if the recorder lives: some tens of seconds. */
#define HOLD_ROUNDS (1 << 23)

/* In nanoseconds. A recorder with a processor of its own mostly answers within the short spin. */
#define SHORT_SPIN 500000
#define SHORTEST_TURN 50000
#define LONGEST_TURN 20000000

/* Of the first 32 signals: SIGKILL, SIGSTOP, and one of the C library's own. */
#define NEVER_BLOCKED (1U << 8 | 1U << 18 | 1U << 31)

HASH_MAP(holds, struct hold_key, __u8, 1 << 15) __weak;

struct request_ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} parking_requests SEC(".maps") __weak;

struct spin {
	struct parking_request request;
	__u64 next_request, next_yield;
};

/* The heartbeat thread also counts as alive while it is runnable: it may wait long for a CPU. */
static __always_inline bool recorder_lives(void)
{
	struct task_struct *heart = (void *)state.heart;

	if (!heart)
		return false;
	return (__s64)(bpf_ktime_get_ns() - state.heartbeat) < (__s64)HEARTBEAT_LIMIT ||
	       (!BPF_CORE_READ(heart, __state) &&
		(__u32)BPF_CORE_READ(heart, pid) == state.heart_id &&
		!(BPF_CORE_READ(heart, flags) & PF_EXITING));
}

static __always_inline bool is_recorders_tracee(struct task_struct *task)
{
	return BPF_CORE_READ(task, ptrace) &&
	       (__u32)BPF_CORE_READ(task, parent, pid) == state.heart_id;
}

/*
 * The kernel queues an ignored signal if the thread that it is addressed to is ptraced, and wakes
 * another thread for it. A process's signals are addressed to its leader, and SIGCHLD to the thread
 * that made the child. It does the same if that thread blocks the signal, as posix_spawn() does.
 */
static __always_inline bool is_parked_unnoticed(struct task_struct *task)
{
	void *children = (void *)task + bpf_core_field_offset(struct task_struct, children);

	return BPF_CORE_READ(task, signal, nr_threads) == 1 ||
	       (__u32)(task->blocked.sig[0] | NEVER_BLOCKED) == ~0U ||
	       (task->pid != task->tgid && BPF_CORE_READ(task, children.next) == children);
}

struct uprobe_consumer___lockless {
	struct list_head cons_node;
} __attribute__((preserve_access_index));

/* Before Linux 6.12, a uprobe's handlers run under the lock that attaching to it takes. */
static __always_inline bool hit_blocks_attaching(void)
{
	return !bpf_core_field_exists(((struct uprobe_consumer___lockless *)0)->cons_node);
}

static __always_inline bool begin_hold(const struct hold_key *key)
{
	const __u8 yes = 1;

	return recorder_lives() && !bpf_map_update_elem(&holds, key, &yes, BPF_ANY);
}

static __always_inline void end_hold(const struct hold_key *key)
{
	bpf_map_delete_elem(&holds, key);
}

static __always_inline void send_parking_request(struct parking_request *request)
{
	bpf_ringbuf_output(&parking_requests, request, sizeof(*request), BPF_RB_FORCE_WAKEUP);
}

/*
 * Reading its own memory passes a scheduling point, even in a kernel without pre-emption. But the
 * task may then give way holding a lock that attaching needs, so it does that ever more rarely.
 */
static long spin_round(__u32 round __attribute__((unused)), struct spin *spin)
{
	struct task_struct *task = bpf_get_current_task_btf();

	for (int i = 0; i < 32; i++) {
		__u64 now = bpf_ktime_get_ns(), pause = (now - spin->request.key.time) / 4;
		char byte;

		if (!bpf_map_lookup_elem(&holds, &spin->request.key))
			return 1;
		if (now < spin->next_yield)
			continue;
		if (!recorder_lives() || task->flags & PF_EXITING ||
		    task->pending.signal.sig[0] >> (SIGKILL - 1) & 1)
			return 1;
		if (now >= spin->next_request) {
			send_parking_request(&spin->request);
			spin->next_request = -1;
		}
		bpf_copy_from_user_task(&byte, 1, (void *)spin->request.sp, task, 0);
		spin->next_yield = bpf_ktime_get_ns() + SHORTEST_TURN +
				   (pause < LONGEST_TURN ? pause : LONGEST_TURN);
		break;
	}
	return 0;
}

/* Unlike a stop signal, this wait ends by itself if the recorder dies or is stopped. */
static __noinline __attribute__((unused)) void await_release(__u64 since, enum parking_kind kind)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 start = bpf_ktime_get_ns();
	struct spin spin = { { { task->pid, since },
			       registers_sp(user_registers(task)),
			       visible_id(task),
			       kind,
			       bpf_get_smp_processor_id() },
			     .next_request = kind >= PARK_THROUGH_CALL ? 0 : start + SHORT_SPIN };
	struct traced_task *own = find_current();
	struct resume_record resume;

	if (kind <= PARK_IF_STUCK && !is_parked_unnoticed(task))
		spin.request.kind = hit_blocks_attaching() ? PARK_IF_STUCK : PARK_IF_DEADLOCKED;
	if (own)
		own->is_spinning = true;
	bpf_loop(HOLD_ROUNDS, spin_round, &spin, 0);
	if (own)
		own->is_spinning = false;
	end_hold(&spin.request.key);
	resume.head = record_now(RECORD_RESUME);
	resume.waited = resume.head.time - start;
	bpf_ringbuf_output(&ring, &resume, sizeof(resume), BPF_RB_NO_WAKEUP);
}
