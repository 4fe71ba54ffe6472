/* What is known about each return address of a process, and the probes that returns there need. */
#pragma once

#include "user/record/tasks/process.h"

#define NEVER UINT64_MAX

struct return_place {
	struct binary *binary; /* NULL outside any ELF file */
	uint64_t address; /* in the binary */
	uint64_t witness; /* the late probe that follows, or 0 */
	uint64_t covered_since; /* a hit follows the return of a call that begins after this */
	uint32_t caller, callee; /* in the binary, or NO_FUNCTION */
	uint16_t depth;
	bool implies_entry;
	bool tried; /* a probe that can follow does */
	bool signal_return;
	bool fabricated; /* no call pushed it, as at the bottom of a fiber's stack */
	bool answered;
};

struct return_place *returns_examine(struct process *process, uint64_t address);

/* The pointer lasts until the process's mappings or plans change. */
static inline struct return_place *returns_place(struct process *process, uint64_t address)
{
	return table_get(&process->places, address) ?: returns_examine(process, address);
}

/* Sees to it that returns of `function` to the place are noticed: there, or else in the function.
 */
void returns_watch(struct process *process, struct return_place *place, struct binary *binary,
		   uint32_t function);

/* Does that for a task that is held at a probe. No task is held for that address again. */
void returns_answer(struct process *process, uint64_t address, struct binary *binary,
		    uint32_t function);
