/* Decides which of the system calls that have a probe just before them are worth a hold. */
#pragma once

#include "bpf/holds.bpf.h"

HASH_MAP(probed_code, __u32, struct code_ranges, 1 << 14);

/* After an exec that was not held, the map is out of date; but the program's code is known. */
static __always_inline bool touches_probes(__u64 start, __u64 size)
{
	__u32 process = bpf_get_current_pid_tgid() >> 32;
	struct code_ranges *code = bpf_map_lookup_elem(&probed_code, &process);
	struct mm_struct *memory = bpf_get_current_task_btf()->mm;

	if (start && start < memory->end_code && memory->start_code < start + size)
		return true;
	for (int i = 0; code && start && i < MAX_CODE_RANGES; i++)
		if (start < code->ranges[i].start + code->ranges[i].size &&
		    code->ranges[i].start < start + size)
			return true;
	return false;
}

static __always_inline bool changes_code(const struct hold_record *call)
{
	const __u64 *arguments = call->arguments;

	if (call->call == WATCH_MREMAP && arguments[3] & MREMAP_FIXED &&
	    touches_probes(arguments[4], arguments[2]))
		return true;
	return touches_probes(arguments[0], arguments[1]);
}

static __always_inline bool makes_thread(const struct hold_record *call)
{
	__u64 flags = call->call == WATCH_CLONE ? call->arguments[0] : 0;

	if (call->call == WATCH_CLONE3)
		bpf_probe_read_user(&flags, sizeof(flags), (void *)call->arguments[0]);
	return flags & CLONE_THREAD;
}

static __always_inline void read_call(struct pt_regs *regs, __u64 number, struct hold_record *call)
{
	if (number == CALL_IN_REGISTER)
		number = registers_next_call(regs);
	barrier_var(number); /* or older verifiers would see only a copy of it checked */
	if (number < sizeof(state.watched_calls))
		call->call = state.watched_calls[number];
	else if (number == CALL_HAS_RETURNED)
		call->call = WATCH_RETURN;
	else if (number == NO_CALL_YET)
		call->call = WATCH_START;
	call->arguments[0] = registers_next_argument(regs);
#pragma unroll
	for (int i = 1; i < CALL_ARGUMENTS; i++)
		call->arguments[i] = registers_call_argument(regs, i);
}

static __always_inline void prepare_spawn(struct traced_task *own, const struct hold_record *call)
{
	bool is_noticed = !is_parked_unnoticed(bpf_get_current_task_btf());

	if (is_noticed && !state.has_two_processors)
		return;
	own->is_expected_to_spawn = is_noticed;
	if (begin_hold(&(struct hold_key){ call->head.task, call->head.time }))
		await_release(call->head.time, is_noticed ? PARK_CHILD_ALONE : PARK_THROUGH_CALL);
}

/* Whether the recorder must see the call. Holds a fork or an exec for the parking thread. */
static __always_inline bool concerns_recorder(const struct hold_record *call)
{
	struct traced_task *own = find_current();
	bool awaited;

	if (!own)
		return false;
	switch (call->call) {
	case WATCH_NONE:
		return false;
	case WATCH_EXEC:
	case WATCH_FORK:
	case WATCH_CLONE:
	case WATCH_CLONE3:
		if (state.may_park && !makes_thread(call))
			prepare_spawn(own, call);
		return false;
	case WATCH_PTRACE:
		return !state.has_yielded_ptrace;
	case WATCH_START:
		return true;
	case WATCH_RETURN:
		awaited = own->is_changing_code;
		own->is_changing_code = false;
		return awaited;
	default:
		return own->is_changing_code = changes_code(call);
	}
}
