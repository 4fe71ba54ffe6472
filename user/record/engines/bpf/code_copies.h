/*
 * A program that moves its code to huge pages copies the probes' breakpoints with it. The kernel
 * knows nothing of those in the copy, so the first to be hit would kill the program. These take
 * them out, while `task` is held. Each is about the code from `start` to `end` of one mapping.
 */
#pragma once

#include "user/record/tasks/process.h"

struct copied_code {
	pid_t task;
	const struct process *process;
	const struct mapping *mapping;
	uint64_t start, end;
};

/* Returns whether there is a copy at that address. */
bool code_copy_clean_at(const struct copied_code *code, uint64_t address);
void code_copy_clean_in_file(const struct copied_code *code, int descriptor, uint64_t offset);

/* Searches the process's memory for copies. */
void code_copies_clean_anywhere(const struct copied_code *code);
