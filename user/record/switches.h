/* What perf records tell any user about their own program: context switches, names and exits. */
#pragma once

#include <sys/types.h>

#include "user/base/vec.h"

enum notice_kind {
	NOTICE_SWITCH_OUT,
	NOTICE_PREEMPTED,
	NOTICE_SWITCH_IN,
	NOTICE_NAME,
	NOTICE_BIRTH,
	NOTICE_EXIT,
};

struct task_notice {
	uint64_t time;
	uint32_t task, parent;
	uint8_t kind;
	bool by_exec; /* the name is only that of a new program */
	char name[17];
};

typedef VEC(struct task_notice) notice_vec;

struct switches {
	VEC(void *) buffers; /* one for each CPU; none if the system does not allow them */
	VEC(int) fds;
	uint64_t lost;
};

/* Follows a process that has yet to exec, and all that descend from it. */
bool switches_open(struct switches *switches, pid_t process, bool with_switches);
void switches_close(struct switches *switches);

/* Appends what has happened since the last call, in order of time. */
void switches_read(struct switches *switches, notice_vec *notices);
