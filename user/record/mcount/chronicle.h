/*
 * Under the mcount engine: what the kernel says of births, execs, signals and exits, by way of the
 * BPF programs or else of perf records. It gives a stream to every task, even one that calls
 * nothing.
 */
#pragma once

#include "user/record/mcount/dialogues.h"

enum happening_kind {
	HAPPENED_BIRTH,
	HAPPENED_EXEC,
	HAPPENED_SIGNAL,
	HAPPENED_EXIT,
};

struct happening {
	uint64_t time;
	enum happening_kind kind;
	uint32_t task;
	uint32_t parent; /* of a birth */
	int number; /* a signal, or a wait status */
	bool is_thread, is_handled;
	char name[COMM_SIZE]; /* after an exec */
};

/* To be zeroed, but for the first member. */
struct chronicle {
	struct dialogues *dialogues;
	VEC(struct happening) queue; /* in the order of time */
	struct table visible_ids; /* by the ids in the programs' records */
	struct table unconfirmed; /* by process: an exec that the runtime is expected to confirm */
};

/* Returns whether the notice is for the chronicle alone. */
bool chronicle_take_notice(struct chronicle *chronicle, const struct task_notice *notice);
void chronicle_take_record(struct chronicle *chronicle, const struct record *record);

/* Call this before the streams' announcements are taken, and after what was read has been. */
void chronicle_run(struct chronicle *chronicle);
void chronicle_free(struct chronicle *chronicle);
