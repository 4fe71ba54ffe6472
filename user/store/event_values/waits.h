/*
 * What the scheduler's tracepoints add to a time off the processor: the values of EVENT_SWITCH_OUT
 * and EVENT_SWITCH_IN. Switches from perf records, and imported ones, have none.
 */
#pragma once

#include "user/store/catalog.h"
#include "user/store/values.h"

enum wait_state {
	WAIT_PREEMPTED, /* or it yielded, or is new */
	WAIT_ASLEEP,
	WAIT_UNINTERRUPTIBLE,
	WAIT_STOPPED, /* by a signal or a debugger */
	WAIT_HELD, /* by uktrace, while it places probes */
	WAIT_STATES,
};

enum party_kind {
	PARTY_UNKNOWN,
	PARTY_TASK, /* it is traced if the catalog has a task with its id */
	PARTY_KERNEL_THREAD,
	PARTY_TIMER,
	PARTY_INTERRUPT,
	PARTY_SOFTIRQ,
	PARTY_RECORDER, /* uktrace itself */
	PARTY_IDLE, /* nobody had the processor */
	PARTY_KINDS,
};

/*
 * Who woke a task, or had the processor that it wanted. Of the latter, only a traced task is named.
 * A softirq has an id only if that task's own system call raised and ran it, as over loopback.
 */
struct party {
	enum party_kind kind;
	uint32_t id; /* a task's, or 0 */
	const char *name; /* a task's, or what an interrupt was for, such as "disk"; or NULL */
};

#define UNKNOWN_CPU UINT32_MAX

enum file_role {
	ROLE_OTHER_FILE,
	ROLE_CLIENT, /* a connection that was accepted */
	ROLE_LISTENER,
};

/* A file that a task waits for. The texts may be NULL. */
struct wait_file {
	const char *name; /* a path, a peer's address, "pipe:[7]", "eventfd" and the like */
	const char *group; /* what it has in common with many, as "clients of 10.0.0.1:80" */
	uint64_t identity; /* tells files with one name apart, such as connections to a server */
	uint8_t role;
};

struct wait_start {
	enum wait_state state;
	uint32_t cpu; /* UNKNOWN_CPU if the wait began before the task was traced */
	const char *call; /* the system call that it was in, such as "futex"; or NULL */
	const char *object; /* a futex's symbol, or a file's name; or NULL */
	uint64_t address; /* of a futex, or 0 */
	const char *stack; /* kernel functions, innermost first, with spaces between; or NULL */
	struct party rival; /* who took the processor from a task that was pre-empted */
	uint32_t owner; /* the owner stored in the mutex, or 0; it may be no task at all */
	bool resumes; /* it goes on with the last sleep, which a signal or a timeout ended */
	const char *group; /* these three are as in struct wait_file */
	uint64_t identity;
	uint8_t role;
};

struct wait_end {
	uint32_t cpu;
	uint64_t queued; /* how much of the wait came after the wake-up: all, for a pre-emption */
	struct party waker;
	struct party rival; /* who had the processor last */
	uint32_t signal; /* by which it was woken, or 0 */
	struct wait_file ready; /* of those that it polled */
};

/* The lists last as value_builder_finish() says. The texts are added to the catalog. */
const uint8_t *wait_start_put(struct value_builder *builder, struct catalog *catalog,
			      const struct wait_start *start);
const uint8_t *wait_end_put(struct value_builder *builder, struct catalog *catalog,
			    const struct wait_end *end);

/* These take any list, or NULL, for which they return false. The texts are the catalog's. */
bool wait_start_get(const uint8_t *values, const struct catalog *catalog, struct wait_start *start);
bool wait_end_get(const uint8_t *values, const struct catalog *catalog, struct wait_end *end);
