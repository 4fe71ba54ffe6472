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
	NOTICE_BIRTH,
	NOTICE_EXIT,
};

struct task_notice {
	struct event event; /* its time counts for every kind; it owns its values */
	uint64_t ip, sp; /* where the task's own code was interrupted; 0 if it was not */
	uint32_t task; /* its id in the recorder's PID namespace */
	uint32_t parent; /* of a birth */
	uint8_t kind;
};

typedef VEC(struct task_notice) notice_vec;
