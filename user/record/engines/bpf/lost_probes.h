/*
 * Breakpoints can vanish silently: a program drops or replaces its code's pages, or another tracer
 * detaches from a process whose main thread has ended. This puts them back, or else ends the
 * process's calls with a GAP.
 */
#pragma once

#include "user/record/engines/bpf/prober.h"
#include "user/record/tasks/task.h"

/* For a task that is held before or after an mmap, mremap or madvise that touches probed code. */
void lost_probes_see_call(struct prober *prober, struct task *task, const struct hold_record *call);

/*
 * Before each record of a process whose main thread has ended. What the task did after a loss must
 * not count towards the calls that were open then.
 */
void lost_probes_check_leaderless(struct prober *prober, const struct task *task, uint64_t time);

/* Checks periodically that the breakpoints are still there. It may drain the ring buffer. */
void lost_probes_audit(struct prober *prober, uint64_t *due);
