#include "user/model/turns.h"

/* While earlier turns may yet come, those are needed too that seem to change nothing. */
static void add_turn(struct turns *turns, struct turn turn)
{
	size_t at = turns->come_in_any_order ? turns->all.count : vec_rank(&turns->all, turn.time);
	struct turn *before = at ? &turns->all.items[at - 1] : NULL;

	if (before && before->time == turn.time) {
		*before = turn;
	} else if (turns->come_in_any_order || !before || before->is_off != turn.is_off) {
		vec_push(&turns->all, turn);
		memmove(turns->all.items + at + 1, turns->all.items + at,
			(turns->all.count - at - 1) * sizeof(turn));
		turns->all.items[at] = turn;
	}
}

void turns_take(struct turns *turns, struct task_turns *task, uint64_t time, uint32_t actions)
{
	struct turn turn = { time, actions & ACTION_TRACE_OFF };

	if (actions & ACTION_FINISH && time < turns->finish)
		turns->finish = time;
	if (actions & ACTION_FINISH && task)
		task->has_finished = true;
	if (!(actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF)))
		return;
	if (!turns->are_settled)
		add_turn(turns, turn);
	if (task)
		*task = (struct task_turns){ turn, true, task->has_finished };
}

void turns_settle(struct turns *turns)
{
	vec_sort_by_key(&turns->all);
	turns->are_settled = true;
}
