/* Adds probes at run time, for returns into code that no plan covers. */
#pragma once

#include "user/record/frames/returns.h"
#include "user/record/tasks/process.h"

extern const struct return_prober late_prober;

/* For a task that is held at a function's entry. No task is held for that return address again. */
void late_probes_answer(struct process *process, uint64_t address, struct binary *binary,
			uint32_t function);
