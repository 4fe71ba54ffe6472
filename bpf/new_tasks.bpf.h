/*
 * Has a new process or program stop before its first instruction. Mostly its parent, or the task
 * itself, was seized at a probe just before the call. Otherwise the tracepoint spins until the
 * parking thread has caught it. Nothing can pre-empt that, so it needs another processor.
 */
#pragma once

#include "bpf/holds.bpf.h"

/*
 * In nanoseconds: with the parking thread ready on another processor, with that thread yet to be
 * moved there, and while another task spins for the same reason, which may leave it none.
 */
#define EXPECTED_CATCH 250000000
#define UNEXPECTED_CATCH 50000000
#define CROWDED_CATCH 2000000

struct catching {
	struct hold_key key;
	__u64 deadline;
};

static long catch_round(__u32 round __attribute__((unused)), struct catching *catching)
{
	for (int i = 0; i < 4; i++)
		if (!bpf_map_lookup_elem(&holds, &catching->key) ||
		    bpf_ktime_get_ns() > catching->deadline)
			return 1;
	return 0;
}

/* Returns false if it gave up. The parking thread then lets go of a task that it catches late. */
static __noinline bool await_catch(__u32 task, __u32 visible, __u64 longest)
{
	struct parking_request request = { { task, bpf_ktime_get_ns() },
					   .visible_id = visible,
					   .kind = PARK_NEW_TASK };
	struct catching catching = { request.key, request.key.time + longest };

	if (!begin_hold(&request.key))
		return false;
	send_parking_request(&request);
	bpf_loop(HOLD_ROUNDS, catch_round, &catching, 0);
	return bpf_map_delete_elem(&holds, &request.key);
}

static __always_inline bool await_any_catch(struct task_struct *task, bool is_expected)
{
	bool is_alone = !__sync_fetch_and_add(&state.catches, 1);
	bool needs_migrator = is_alone && !is_expected, is_caught;

	if (needs_migrator)
		state.surprised_cpu = bpf_get_smp_processor_id() + 1;
	is_caught = await_catch(task->pid, visible_id(task),
				is_expected ? EXPECTED_CATCH :
				is_alone    ? UNEXPECTED_CATCH :
					      CROWDED_CATCH);
	if (needs_migrator)
		state.surprised_cpu = 0;
	__sync_fetch_and_add(&state.catches, -1);
	return is_caught;
}

/* `own` is the running task's. Returns whether `task` will stop until the recorder releases it. */
static __always_inline bool hold_new_task(struct traced_task *own, struct task_struct *task)
{
	bool is_expected = own->is_expected_to_spawn;

	own->is_expected_to_spawn = false;
	if (state.may_park && state.has_two_processors && !task->ptrace &&
	    task->pid == task->tgid && !await_any_catch(task, is_expected))
		return false;
	return is_recorders_tracee(task);
}
