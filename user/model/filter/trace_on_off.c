#include "user/model/filter/trace_on_off.h"

/* A toggle that changes nothing is left out, unless earlier ones may still arrive. */
static void add_toggle(struct trace_on_off *toggles, struct toggle toggle)
{
	size_t at = toggles->come_in_any_order ? toggles->all.count :
						 vec_rank(&toggles->all, toggle.time);
	struct toggle *before = at ? &toggles->all.items[at - 1] : NULL;

	if (before && before->time == toggle.time) {
		*before = toggle;
	} else if (toggles->come_in_any_order || !before || before->is_off != toggle.is_off) {
		vec_push(&toggles->all, toggle);
		memmove(toggles->all.items + at + 1, toggles->all.items + at,
			(toggles->all.count - at - 1) * sizeof(toggle));
		toggles->all.items[at] = toggle;
	}
}

void trace_on_off_take(struct trace_on_off *toggles, struct task_toggles *task, uint64_t time,
		       uint32_t actions)
{
	struct toggle toggle = { time, actions & ACTION_TRACE_OFF };

	if (actions & ACTION_FINISH && time < toggles->finish)
		toggles->finish = time;
	if (actions & ACTION_FINISH && task)
		task->has_finished = true;
	if (!(actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF)))
		return;
	if (!toggles->are_settled)
		add_toggle(toggles, toggle);
	if (task)
		*task = (struct task_toggles){ toggle, true, task->has_finished };
}

void trace_on_off_settle(struct trace_on_off *toggles)
{
	vec_sort_by_key(&toggles->all);
	toggles->are_settled = true;
}
