/* One wait, from switch-out to switch-in, and the words that the views use for it. */
#pragma once

#include "user/model/trace.h"
#include "user/store/event_values/waits.h"

/* Times are on the plain clock. The texts are the catalog's. */
struct wait {
	uint64_t start, woken, end; /* blocked until `woken`, and queued from then on */
	struct wait_start from; /* without details, only the state: pre-empted or asleep */
	struct wait_end to;
	uint32_t process; /* the waiter's; only some callers set it */
	bool has_details; /* `from` is from the scheduler's tracepoints */
	bool has_wakeup; /* so is `to`; otherwise a sleep counts as blocked to its end */
	bool has_end; /* otherwise it lasted at least until `start` */
};

/*
 * These take the two switches, or the entry and the exit that a task stream makes of them. The file
 * that has become ready in a poll is then the wait's object.
 */
void wait_begin(struct wait *wait, const struct trace *trace, const struct event *first);
void wait_finish(struct wait *wait, const struct catalog *catalog, const struct event *last);

static inline uint64_t wait_blocked(const struct wait *wait)
{
	return wait->woken - wait->start;
}

static inline uint64_t wait_queued(const struct wait *wait)
{
	return wait->end - wait->woken;
}

/* Whether the task waited for a page of its memory. */
bool wait_is_for_page(const struct wait *wait);

/* "pre-empted", "asleep", "uninterruptible", "stopped" or "held by uktrace". */
const char *wait_state_text(enum wait_state state);

/*
 * What the task waited in: "futex cache_lock", "read pipe:[7]", "clock_nanosleep", "page fault",
 * or failing those its state. The caller frees it.
 */
char *wait_cause(const struct wait *wait);

/* Likewise, but the same for all of a server's clients, and for all sockets with no address. */
char *wait_general_cause(const struct wait *wait);

/* Who ended the wait, or for a pre-emption, who took the processor. */
const struct party *wait_culprit(const struct wait *wait);

/* What follows the waker's name: " with SIGALRM", or nothing. The caller frees it. */
char *wait_signal_text(const struct wait *wait);

/*
 * "timer", "interrupt (disk)", "flusher [4121]" and the like; NULL if it is unknown. Without
 * `with_id`, the threads of a pool read alike. The caller frees it.
 */
char *party_text(const struct party *party, bool with_id);
