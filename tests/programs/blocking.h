/* What the blocking calls share with the program that runs them side by side. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "scenario.h"

#define TIMEOUT_MS 1500
#define TIMEOUT_SPEC ((struct timespec){ TIMEOUT_MS / 1000, TIMEOUT_MS % 1000 * 1000000L })
#define TIMEOUT_VAL ((struct timeval){ TIMEOUT_MS / 1000, TIMEOUT_MS % 1000 * 1000L })

struct blocking_call {
	const char *name;
	void (*run)(void);
};

#define CALL(name)          \
	{                   \
#name, name \
	}

/* Each ends with an empty entry. Those named *_timeout run out of time; others wait for a peer. */
extern const struct blocking_call io_calls[], ipc_calls[];

/* Zeroed, and shared with children. */
void *new_memory(size_t size);

/*
 * For a call that times out, as `while (next_round()) expect_timeout(call(), result)`. Rounds go on
 * until the release. A failure's result is a negative errno.
 */
bool next_round(void);
void expect_timeout(long result, long expected);

/*
 * For a call that only a peer completes. is_peer() forks. It returns true in the peer at the
 * release, and false in the caller when all calls are to begin.
 */
bool is_peer(void);
void expect_release(long result, long expected);

/* Ends the peer, which has done its part if `is_right`. */
_Noreturn void end_peer(bool is_right);
