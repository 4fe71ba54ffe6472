/*
 * In a leader/followers pool, one worker waits for work while the others wait for their turn at
 * that, often on a lock. They are as idle as the leader is.
 */
#pragma once

#include "user/model/waits/wait_site.h"

/* Whether the tasks at `site` follow those at `leader`, which is known to be a wait for work. */
bool followers_wait_at(const struct stack_history *stacks, const struct wait_site *site,
		       const struct wait_site *leader);
