/* The property: whatever is shown is true, and whatever is missing is marked. */
#include "tests/replay/simulator/simulator.h"

static bool is_live_at(const struct span *span, uint64_t time)
{
	return span->start <= time && (!span->end || time <= span->end + SLACK);
}

static bool descends_from(const struct thread *thread, size_t span, size_t ancestor)
{
	while (span > ancestor && thread->spans.items[span].parent)
		span = thread->spans.items[span].parent - 1;
	return span == ancestor;
}

/* Whether the rebuilder had an inherited or resumed frame where it came from. */
static bool is_origin_known(const struct span *span)
{
	const struct span *origin = &span->origin->spans.items[span->origin_span];

	if (span->entry_manner == ENTRY_INHERITED)
		return span->was_known_at_fork;
	return origin->is_shown && !origin->is_cut_short;
}

void check_fork(struct thread *child)
{
	vec_each(span, &child->spans) {
		const struct span *origin = span->entry_manner == ENTRY_INHERITED ?
						    &span->origin->spans.items[span->origin_span] :
						    NULL;

		span->was_known_at_fork = origin && !origin->is_cut_short &&
					  (origin->is_shown || origin->was_known_at_fork);
		span->was_open_at_fork = origin && origin->is_open;
	}
}

/* After a loss the thread's own stack may pass for a fiber, whose frames are suspended and resumed.
 */
static bool is_home_switched_at(const address_vec *times, const struct span *span, uint64_t time)
{
	return simulation.loses_records && span->is_at_home && is_live_at(span, time) &&
	       (!span->end || time <= span->end) && vec_find(times, time);
}

static bool begins(const struct thread *thread, const struct span *span, const struct event *entry)
{
	if (span->function != entry->function || span->is_open || span->is_cut_short)
		return false;
	if (!span->is_shown && span->origin && !is_origin_known(span))
		return false;
	if (entry->manner == ENTRY_RESUMED && (span->is_shown || span->origin) &&
	    is_home_switched_at(&thread->arrivals, span, entry->time))
		return true;
	return !span->is_shown && span->entry_manner == entry->manner &&
	       span->start == entry->time &&
	       (entry->manner != ENTRY_INHERITED || span->was_open_at_fork);
}

static const char *check_entry(struct thread *thread, const struct event *entry)
{
	for (size_t i = 0; i < thread->spans.count; i++) {
		struct span *span = &thread->spans.items[i];

		if (!begins(thread, span, entry))
			continue;
		if (thread->open.count && !descends_from(thread, i, *vec_last(&thread->open)))
			return "a call is shown inside one that did not make it";
		span->is_shown = span->is_open = true;
		vec_push(&thread->open, i);
		return NULL;
	}
	return "a call is shown that did not begin then";
}

/* Hooks see every return, so only a loss during a call, or of a fiber's frames, may cut it short.
 */
static bool may_be_cut_short(const struct thread *thread, const struct span *span)
{
	vec_each(time, &thread->losses)
		if (is_live_at(span, *time))
			return true;
	return simulation.method != HOOKS || (simulation.loses_records && simulation.has_fibers);
}

static const char *check_exit(struct thread *thread, const struct event *exit)
{
	struct span *span;

	if (!thread->open.count)
		return "an exit has no entry";
	span = &thread->spans.items[thread->open.items[--thread->open.count]];
	span->is_open = false;
	span->is_cut_short = exit->manner == EXIT_UNOBSERVED;
	if (span->function != exit->function)
		return "an exit names another function than its entry";
	if (!is_live_at(span, exit->time))
		return "a call is shown as longer than it was";
	if (span->is_cut_short)
		return may_be_cut_short(thread, span) ? NULL :
							"a hooked return is shown as not observed";
	if (exit->manner == EXIT_SUSPENDED &&
	    is_home_switched_at(&thread->departures, span, exit->time))
		return NULL;
	if (!span->end || exit->time < span->end)
		return "a call is shown as shorter than it was";
	return exit->manner == span->exit_manner ?
		       NULL :
		       "a call is shown to end in another way than it did";
}

static const char *check_inside(const struct thread *thread, const struct event *event)
{
	vec_each(span, &thread->open)
		if (!is_live_at(&thread->spans.items[*span], event->time))
			return "a wait or a thread's end is shown inside a call that had ended";
	return NULL;
}

/* The rebuilder forgets what is suspended in the process, which may be a thread's own stack. */
static void note_loss(struct thread *thread, uint64_t count)
{
	thread->shown_lost += count;
	vec_each(other, &simulation.threads)
		vec_each(span, &(*other)->spans)
			if ((*other)->process == thread->process && span->is_at_home &&
			    !span->is_open && (span->is_shown || span->was_known_at_fork))
				span->is_cut_short = true;
}

const char *check_event(struct thread *thread, const struct event *event)
{
	size_t switches = thread->shown_switches;

	if (thread->shown.count && event->time < vec_last(&thread->shown)->time)
		return "time runs backwards";
	if (event->kind == EVENT_ENTRY)
		return check_entry(thread, event);
	if (event->kind == EVENT_EXIT)
		return check_exit(thread, event);
	if (event->kind == EVENT_LOST) {
		note_loss(thread, event->value);
		return NULL;
	}
	if (event->kind == EVENT_TASK_EXIT)
		return event->time == thread->exit_time ?
			       check_inside(thread, event) :
			       "a thread is shown to end at another time";
	thread->shown_switches++;
	if (switches == thread->switches.count || event->time != thread->switches.items[switches] ||
	    event->kind != EVENT_SWITCH_OUT + switches % 2)
		return "a switch is shown that did not happen then";
	return check_inside(thread, event);
}

/* Whether a LOST stands between the last thing seen before a time and the first after it. */
static bool is_loss_marked_at(const struct thread *thread, uint64_t time)
{
	bool is_marked = false;

	vec_each(event, &thread->shown) {
		if (event->kind == EVENT_EXIT && event->manner == EXIT_UNOBSERVED)
			continue;
		if (event->kind != EVENT_LOST && event->time > time)
			break;
		is_marked = event->kind == EVENT_LOST;
	}
	return is_marked;
}

/*
 * The budget lists what it drops. An inherited or resumed frame is excused by a mark where it came
 * from, or by a loss in any thread, which makes the rebuilder forget what is suspended.
 */
static bool is_excused(const struct thread *thread, const struct span *span)
{
	if (code_plan(span->function)->pauses)
		return true;
	if (span->origin)
		return (simulation.loses_records && simulation.has_fibers) ||
		       !is_origin_known(span);
	return span->is_entry_lost && is_loss_marked_at(thread, span->start);
}

const char *check_missing(struct thread *thread)
{
	if (thread->shown_lost != thread->losses.count)
		return "the count of lost records is wrong";
	if (thread->shown_switches != thread->switches.count || !thread->shown.count ||
	    vec_last(&thread->shown)->kind != EVENT_TASK_EXIT)
		return "a switch or the thread's end is missing";
	vec_each(span, &thread->spans) {
		span->is_culprit = !span->is_shown && !is_excused(thread, span);
		if (span->is_culprit)
			return "a call is missing, with no mark";
	}
	return NULL;
}
