/* Probes newly mapped code, unless the process has patched or moved it. Probes would break that. */
#pragma once

#include "user/record/tasks/task.h"

/* As `instrument` in struct instrumenter. */
int new_code_probe(struct process *process, pid_t task, const region_vec *regions,
		   const struct region *region, struct mapping *mapping);

/* Scans a process that has just become known, or has just execed, and is not held. */
void new_code_scan_program(struct task *task, uint64_t code);
