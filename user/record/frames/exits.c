#include "user/record/frames/exits.h"

#include "user/plan/uprobe/separable.h"
#include "user/record/frames/counters.h"
#include "user/record/frames/returns.h"
#include "user/store/event_values/unwinds.h"

/* A covered frame's place may have to be worked out again, after a fork or a change of mappings. */
static const struct return_place *covered_place(struct track *track, const struct frame *frame)
{
	return returns_watch(track->space, frame->return_address, NULL, NO_FUNCTION);
}

bool exits_sees_return(struct track *track, const struct frame *frame,
		       const struct stack_observation *observation)
{
	const struct return_place *place;

	if (frame->cfa == observation->returning || observation->landing)
		return true;
	if (!frame->covered)
		return false;
	place = covered_place(track, frame);
	if (place->late_probe)
		return observation->binary == place->binary &&
		       observation->address >= place->address &&
		       observation->address <= place->late_probe;
	if (place->covered_since == NEVER)
		return false;
	if (observation->binary == place->binary &&
	    (observation->function == place->caller || observation->function == ANY_FUNCTION))
		return true;
	/* The caller went on by a tail call, which leaves no trace of it on the stack. */
	return place->binary && observation->entered == place->binary &&
	       observation->limit >= frame->cfa &&
	       place->binary->plan->functions[place->caller].tail_calls;
}

bool frame_ends_caller(const struct frame *frame, const struct frame *outer)
{
	const struct plan *plan = outer->binary->plan;
	const uint64_t page_offset = 0xfff; /* the bits of an address that no load bias changes */

	if (!frame_plan(outer)->bare_return)
		return false;
	for (size_t i = vec_rank(&plan->returns,
				 plan->module->functions.items[outer->function].address);
	     i < plan->returns.count && plan->returns.items[i].caller == outer->function; i++)
		if (!((plan->returns.items[i].address ^ frame->return_address) & page_offset))
			return true;
	return false;
}

/* Whether a frame that was still open when `outer` ended had ended only just before. */
static bool ends_with(struct track *track, const struct frame *frame, const struct frame *outer)
{
	const struct return_place *place;

	if (frame->cfa == outer->cfa || frame_ends_caller(frame, outer))
		return true;
	if (!frame->covered)
		return false;
	place = returns_place(track->space, frame->return_address);
	return place->binary == outer->binary && place->caller == outer->function;
}

static size_t count_remaining(const struct track *track, uint64_t limit)
{
	size_t floor = track->signal_stack.size ? track->interrupted : 0;
	size_t count = track->stack->frames.count;

	while (count > floor && track->stack->frames.items[count - 1].cfa <= limit)
		count--;
	return count;
}

/* Of the frames from `first` on, returns the index of the first whose end was not observed. */
static size_t count_observed(struct track *track, size_t first,
			     const struct stack_observation *observation)
{
	const struct frame *frames = track->stack->frames.items;
	size_t count = track->stack->frames.count, next = first + 1;

	if (first == count || observation->landing)
		return count;
	if (!exits_sees_return(track, &frames[first], observation))
		return first;
	while (next < count && ends_with(track, &frames[next], &frames[next - 1]))
		next++;
	return next;
}

bool exits_sees_all_returns(struct track *track, const struct stack_observation *observation)
{
	return count_observed(track, count_remaining(track, observation->limit), observation) ==
	       track->stack->frames.count;
}

void exits_close_to(struct track *track, size_t count, enum exit_manner manner)
{
	for (struct stack *stack = track->stack; stack->frames.count > count;
	     stack->frames.count--) {
		const struct frame *frame = vec_last(&stack->frames);
		struct event event = { .kind = EVENT_EXIT,
				       .function = frame->shown,
				       .manner = manner };

		track_flush_import(track);
		if (manner == EXIT_RETURNED && frame->unwound)
			track_mark_unwind(track, UNWOUND, NULL);
		if (manner == EXIT_RETURNED && frame_plan(frame)->counters)
			counters_note_exit(track, frame);
		if (manner == EXIT_RETURNED && frame_plan(frame)->result)
			event.values = readings_result(&track->readings, track->space,
						       frame_plan(frame)->result,
						       frame->cfa - RETURN_SLOT);
		track_emit(track, event);
	}
}

static bool is_dropped(const struct track *track, const struct frame *frame)
{
	return frame && (frame_plan(frame)->dropped ||
			 (track->space->prober &&
			  (frame->has_vanished || frame->pauses != frame_plan(frame)->pauses)));
}

/* Its tail callers are closed with it, unless their return is covered. */
void exits_close_dropped(struct track *track)
{
	for (const struct frame *top; is_dropped(track, top = track_top(track));)
		exits_close_to(track,
			       track->stack->frames.count - 1 -
				       (top->covered ? 0 : top->tail_callers),
			       EXIT_UNOBSERVED);
}

size_t exits_close_ended(struct track *track, const struct stack_observation *observation)
{
	size_t before = track->stack->frames.count,
	       after = count_remaining(track, observation->limit);

	for (size_t i = after; observation->landing && i < before; i++)
		separable_note_unwound(track->stack->frames.items[i].binary->plan,
				       track->stack->frames.items[i].function);
	if (track->estimates && before > after && observation->time > track->time) {
		track_advance(track, track->time + (observation->time - track->time) / 2);
		exits_close_to(track, after, EXIT_RETURNED);
	}
	exits_close_to(track, count_observed(track, after, observation), EXIT_UNOBSERVED);
	exits_close_dropped(track);
	track_advance(track, observation->time);
	exits_close_to(track, after, EXIT_RETURNED);
	exits_close_dropped(track);
	return before - after;
}

void exits_cover_returns(struct track *track)
{
	struct frame *top = track_top(track);

	if (!top || top->covered || !top->binary->plan->is_separable)
		return;
	for (struct frame *frame = top - top->tail_callers; frame <= top; frame++)
		frame->covered = returns_place(track->space, frame->return_address)->covered_since <
				 track->time;
}

/* In a separable plan a function's own exit probes take over, unless it has made a tail call. */
void exits_uncover_returns(struct track *track, bool all)
{
	struct stack *stacks[] = { &track->own_stack, track->stack };

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		vec_each(frame, &stacks[i]->frames) {
			frame->needs_slow_path |= frame_plan(frame)->dropped;
			if (!frame->covered ||
			    (!all && covered_place(track, frame)->covered_since != NEVER))
				continue;
			frame->covered = false;
			frame->has_vanished = !all && frame->binary->plan->is_separable &&
					      frame_plan(frame)->tail_calls;
		}
}
