/* The system calls that the recorder must hear of before a probed process makes them. */
#pragma once

#include "bpf/abi.h"
#include "user/plan/selection/selection.h"

enum watched_call watched_call_of(uint64_t number);

/* Likewise, but WATCH_NONE if the call does not matter with this selection. */
enum watched_call watched_call_with(const struct selection *selection, uint32_t number);

static inline bool watched_call_spawns(enum watched_call call)
{
	return call >= WATCH_EXEC && call <= WATCH_CLONE3;
}
