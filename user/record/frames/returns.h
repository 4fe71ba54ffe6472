/*
 * What is known about each return address of a process. Where probes report calls, a return has no
 * probe of its own: it is *covered* if some probe is sure to be hit just after it.
 */
#pragma once

#include "user/record/frames/address_space.h"

#define NEVER UINT64_MAX

struct return_place {
	struct binary *binary; /* NULL outside any ELF file */
	uint64_t address; /* in the binary */
	uint64_t late_probe; /* the address of the one that was added to cover it, or 0 */
	uint64_t covered_since; /* a hit follows the return of a call that begins after this */
	uint32_t caller, callee; /* in the binary, or NO_FUNCTION */
	uint16_t depth;
	bool implies_entry;
	bool tried; /* if it is not covered, it cannot be */
	bool has_calls; /* a frame that returns here has been opened */
	bool signal_return;
	bool synthetic; /* no call pushed it, as at the bottom of a fiber's stack */
};

/* The rebuilder's only effect on the outside: it asks for probes on returns that have none. */
struct return_prober {
	/* Tries to cover the place of a return address, and updates it. */
	void (*cover)(struct address_space *space, uint64_t address);
	/* Failing that, probes the function's own returns, and adds it to `own_exits`. */
	void (*probe_exits)(struct address_space *space, struct binary *binary, uint32_t function);
};

struct return_place *returns_examine(struct address_space *space, uint64_t address);

/* The pointer lasts until the process's mappings or plans change. */
static inline struct return_place *returns_place(struct address_space *space, uint64_t address)
{
	return table_get(&space->places, address) ?: returns_examine(space, address);
}

/* Likewise, after asking for probes that show a function's returns there. It may be NO_FUNCTION. */
struct return_place *returns_watch(struct address_space *space, uint64_t address,
				   struct binary *binary, uint32_t function);

/* After mappings or plans have changed. */
void returns_forget(struct address_space *space);
