/* The system calls that the bpf engine must hear of before they are made. */
#pragma once

#include "bpf/abi.h"
#include "user/record/tasks/binaries.h"

enum watched_call watched_call_of(uint64_t number);

/* Likewise, but WATCH_NONE if the call does not matter with this selection. */
enum watched_call watched_call_with(const struct selection *selection, uint32_t number);

static inline bool watched_call_spawns(enum watched_call call)
{
	return call >= WATCH_EXEC && call <= WATCH_CLONE3;
}

/* Where a binary makes those that matter. */
void watched_calls_find(const struct selection *selection, const struct binary *binary,
			site_vec *sites);
