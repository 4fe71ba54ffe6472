/* What a task is seen to do by anything but its engine's probes and hooks. */
#pragma once

#include "user/store/event.h"

enum notice_kind {
	/*
	 * The event is put among the task's calls. An entry or an exit is that of a kernel frame,
	 * and an exit names its function; one that fits no open frame is dropped.
	 */
	NOTICE_EVENT,
	NOTICE_INNER_FRAME, /* likewise, but an entry outside any kernel frame is dropped */
	NOTICE_OUTER_FRAME, /* likewise, but the task comes from its own code */
	NOTICE_EXEC,
	NOTICE_BIRTH,
	NOTICE_EXIT,
	NOTICE_PYTHON, /* the entry or exit of a Python function, or a gap among those */
};

struct task_notice {
	struct event event; /* its time counts for every kind; in a vector, it owns its values */
	uint64_t ip, sp; /* where the task's own code was interrupted; 0 if it was not */
	uint32_t task; /* its id in the recorder's PID namespace */
	uint32_t process; /* likewise; only perf's records of births, names and exits have it */
	uint32_t parent; /* of a birth */
	uint32_t order; /* for notices_sort() */
	uint8_t kind;
	bool is_thread; /* of a birth */
	bool is_own_code; /* the instruction at `ip` is what made the event */
	bool in_system_call; /* which is where its own code was left */
	struct python_function *python;
};

typedef VEC(struct task_notice) notice_vec;

struct task;

/* By time. Those with equal times stay in their order. */
void notices_sort(notice_vec *notices);

/* Drops the first `count`, with their values. */
void notices_drop(notice_vec *notices, size_t count);
void notices_free(notice_vec *notices);

/* Puts a notice among a task's events, behind all that the task has had. */
void notice_apply(const struct task_notice *notice, struct task *task);
