/* What it takes to read the runtime's records. */
#pragma once

#include "user/record/engines/mcount/cycles.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/engines/mcount/python_hook.h"
#include "user/record/tasks/tasks.h"

#define RECORDS_A_BLOCK ((BLOCK_BYTES - BLOCK_HEADER) / sizeof(struct hook_record))

/* The binary and the index there of the catalog's function with the same number. */
struct callee {
	struct binary *binary; /* NULL if no hook reports it */
	uint32_t function;
	bool plain; /* entering it is no more than a push */
	bool has_plain_tail_calls, is_reentered;
};

/* What all tasks share. */
struct decoder {
	struct tasks *tasks;
	struct pool pool;
	struct cycles cycles;
	VEC(struct callee) callees;
	struct python *python; /* NULL unless Python is traced */
	pthread_mutex_t *lock; /* that the caller holds, while there are several; see draining.h */
	/* Called at a task's HOOK_FORK. */
	void (*on_fork)(struct decoder *decoder, struct task *task, uint64_t number,
			bool same_stack);
	/* Or NULL. Called with records that have just been taken. */
	void (*on_records)(void *context, struct task *task, const struct hook_record *first,
			   const struct hook_record *end);
	void *context;
};

/* 0 until the record is complete. */
static inline uint64_t hook_record_what(const struct hook_record *record)
{
	return __atomic_load_n(&record->what, __ATOMIC_ACQUIRE);
}

/* The address of the return slot that a record names: the word below a stack pointer. */
static inline uint64_t hook_place(uint64_t what)
{
	return (((what >> HOOK_KIND_BITS) + 1) << PLACE_SHIFT) - RETURN_SLOT;
}

/* For a HOOK_RETURN, or the entry of a function that has a callee. */
static inline struct input hook_call_input(const struct decoder *decoder,
					   const struct hook_record *record, uint64_t what,
					   uint64_t time)
{
	const struct callee *callee;

	if ((what & HOOK_KIND_MASK) < HOOK_FIRST_FUNCTION)
		return (struct input){ INPUT_RETURN, time, hook_place(what) };
	callee = &decoder->callees.items[(what & HOOK_KIND_MASK) - HOOK_FIRST_FUNCTION];
	return (struct input){ INPUT_ENTRY, time, hook_place(what), .binary = callee->binary,
			       .call = { callee->function, record->return_address } };
}
