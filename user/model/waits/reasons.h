/* The tree of reasons that a critical path is made of. */
#pragma once

#include "user/model/waits/hotspots.h"

enum reason_kind {
	REASON_CALL, /* the root */
	REASON_RUNNING,
	REASON_PROBES, /* the estimated part of running that is uktrace's */
	REASON_UNKNOWN, /* running or waiting: switches are missing */
	REASON_BLOCKED,
	REASON_QUEUED,
	REASON_SHORT_BLOCKED, /* in waits of which only the totals were recorded */
	REASON_SHORT_QUEUED,
	REASON_STARTING, /* a task before its first event */
	REASON_ENDING, /* and after its last */
	REASON_PARTY, /* an untraced waker, or an untraced task that had the CPU */
	REASON_DEADLOCK, /* its party holds the mutex, and waits for this very task */
};

struct task_share {
	uint32_t task; /* a number in the catalog */
	uint64_t time;
};

typedef VEC(struct reason *) reason_vec;

/* A node of the result: intervals of one kind, in tasks of one name. `reasons` split its time. */
struct reason {
	enum reason_kind kind;
	uint64_t time, count;
	uint64_t last_start; /* of the interval that was last charged */
	VEC(struct task_share) shares; /* by task, the one that was last charged first */
	uint32_t task; /* the one with the largest share */
	const char *task_name;
	bool has_other_tasks; /* with more than a tenth of the time */
	bool has_other_objects;
	struct party party;
	struct wait longest;
	uint64_t longest_time; /* the part of that wait which counts here */
	uint32_t owner; /* of the mutex that this wait never got; or NO_TASK */
	bool was_passed_on; /* its waker had only just got the lock itself */
	struct hotspots hotspots; /* for the call's own task, from the call down */
	reason_vec reasons; /* the largest first */
	struct table by_key;
};

/* The reason of this kind and key below `parent`. It is made if there is none. */
struct reason *reason_in(struct reason *parent, enum reason_kind kind, uint64_t key);
struct task_share *reason_share_of(struct reason *reason, uint32_t task);

/* After the last charge: puts the reasons in order, and finds the main task of each. */
void reason_conclude(struct reason *root);
void reason_free(struct reason *root);

/* How much of a task's life the reasons account for. */
uint64_t reason_time_of_task(struct reason *root, uint32_t task);
