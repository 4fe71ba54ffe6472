/* The times of the trace_on, trace_off and finish actions, which apply to all tasks. */
#pragma once

#include "user/base/vec.h"
#include "user/spec/trigger.h"

#define TOGGLING (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH)
#define NO_FINISH UINT64_MAX

/* From this time on, tracing is on or off. */
struct toggle {
	uint64_t time;
	bool is_off;
};

struct trace_on_off {
	uint64_t finish;
	VEC(struct toggle) all; /* by time, unless they come in any order and are not settled */
	bool come_in_any_order;
	bool are_settled;
};

/* The last toggle that one task made itself. */
struct task_toggles {
	struct toggle last; /* if `has_toggled` */
	bool has_toggled, has_finished;
};

/* Records the TOGGLING actions among `actions`. `task` is the one that triggered them, or NULL. */
void trace_on_off_take(struct trace_on_off *toggles, struct task_toggles *task, uint64_t time,
		       uint32_t actions);

/* Sorts the toggles and freezes them. Later calls can only move the finish. */
void trace_on_off_settle(struct trace_on_off *toggles);

/* Several events may share a time, so a toggle counts at that time only for its own task. */
static inline bool trace_on_off_is_off(const struct trace_on_off *toggles,
				       const struct task_toggles *task, uint64_t time,
				       bool starts_off)
{
	const struct toggle *toggle;

	if (task->has_toggled && task->last.time == time)
		return task->last.is_off;
	toggle = toggles->all.count && time ? vec_floor(&toggles->all, time - 1) : NULL;
	return toggle ? toggle->is_off : starts_off;
}
