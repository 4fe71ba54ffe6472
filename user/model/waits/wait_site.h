/* The sleeps with one stack, in all tasks. */
#pragma once

#include "user/model/waits/stack_history.h"

struct wait_site {
	uint32_t node;
	uint64_t visits; /* its sleeps, and samples inside its poll: a busy loop never sleeps */
	uint64_t client_visits; /* the sleeps for what a client would send next */
	uint64_t time;
	index_vec tasks;
	const struct observation *longest; /* NULL if it has only samples */
	uint32_t longest_task;
	bool is_lock, is_idle;
	bool takes_clients;
};
