/* When tracing is switched on, off, and off for good. That holds for all tasks. */
#pragma once

#include "user/base/vec.h"
#include "user/spec/trigger.h"

#define TURNING (ACTION_TRACE_ON | ACTION_TRACE_OFF | ACTION_FINISH)
#define NO_FINISH UINT64_MAX

/* From this time on, tracing is on or off. */
struct turn {
	uint64_t time;
	bool is_off;
};

struct turns {
	uint64_t finish;
	VEC(struct turn) all; /* by time, unless they come in any order and are not settled */
	bool come_in_any_order;
	bool are_settled;
};

/* A task's own part in them. */
struct task_turns {
	struct turn last; /* if `has_turned` */
	bool has_turned, has_finished;
};

/* Does what is TURNING among the actions. `task` is who asks for it, or NULL. */
void turns_take(struct turns *turns, struct task_turns *task, uint64_t time, uint32_t actions);

/* After this, only a finish is still taken. */
void turns_settle(struct turns *turns);

/* Several events may share a time, so a turn counts at its own time only for its own task. */
static inline bool turns_are_off(const struct turns *turns, const struct task_turns *task,
				 uint64_t time, bool starts_off)
{
	const struct turn *turn;

	if (task->has_turned && task->last.time == time)
		return task->last.is_off;
	turn = turns->all.count && time ? vec_floor(&turns->all, time - 1) : NULL;
	return turn ? turn->is_off : starts_off;
}
