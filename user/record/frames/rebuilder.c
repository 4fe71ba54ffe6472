#include "user/record/frames/rebuilder.h"

#include <sys/param.h>

#include "user/record/frames/backtraces.h"
#include "user/record/frames/earlier_frames.h"
#include "user/record/frames/exits.h"
#include "user/record/frames/hits.h"
#include "user/record/frames/hooks.h"
#include "user/record/frames/postponed.h"
#include "user/record/frames/stacks.h"
#include "user/record/frames/unwinds.h"
#include "user/store/event_values/short_waits.h"

void rebuilder_init(struct track *track, struct address_space *space)
{
	*track = (struct track){ space, .stack = &track->own_stack,
				 .estimates = space->selection->estimates_returns };
}

/* A frame that has lost its probes is known to have lasted only until now. */
static void advance(struct track *track, const struct input *input)
{
	if (!input->time)
		return;
	if (!track->kernel_frames.count)
		exits_close_dropped(track);
	track_advance(track, input->time);
}

static bool take_hit(struct track *track, const struct input *hit)
{
	bool has_effect = false;

	track->last_binary = hit->binary;
	track->last_site = hit->site;
	if (hit->kind == INPUT_HIT)
		has_effect = hits_probe(track, hit);
	else
		unwinds_hit(track, hit);
	track->pending_overhead += hit->value;
	return has_effect;
}

static void take_event(struct track *track, const struct input *input)
{
	enum event_kind kind = input->event.kind;

	if (input->origin.is_outer || kind == EVENT_LOST)
		track_close_kernel_frames(track, 0, EXIT_UNOBSERVED);
	if (input->ip && track->space->prober && !track->kernel_frames.count)
		hits_interruption(track, input);
	else if (event_is_short_waits(&input->event))
		advance(track, input);
	if (kind == EVENT_EXIT) {
		track_leave_kernel(track, input->event, input->time);
	} else if (kind != EVENT_ENTRY) {
		track_advance(track, input->time);
		postponed_emit(track, input);
	} else if (!input->origin.is_inner || track->kernel_frames.count) {
		track_enter_kernel(track, input->event, input->time);
	}
	if (kind == EVENT_SWITCH_IN)
		exits_cover_returns(track);
}

static void take_loss(struct track *track, const struct input *loss)
{
	readings_drop(&track->readings, UINT64_MAX);
	if (loss->has_lost_kernel_frames)
		track_close_kernel_frames(track, 0, EXIT_UNOBSERVED);
	if (loss->sp > RETURN_SLOT)
		stacks_lose(track, loss->sp);
	advance(track, loss);
	track_emit(track, (struct event){ .kind = EVENT_LOST, .value = loss->value });
}

static void close_all(struct track *track, enum exit_manner manner)
{
	stacks_drop_fiber(track, manner);
	exits_close_to(track, 0, manner);
	track->interrupted = 0;
}

static void take_exec(struct track *track, const struct input *exec)
{
	advance(track, exec);
	track_close_kernel_frames(track, 0, EXIT_RETURNED);
	close_all(track, EXIT_REPLACED);
	stacks_free_fibers(track->space);
	track->own_stack.sp = track->signal_stack.size = track->declared_signal_stack.size = 0;
	track->switching = track->has_lost_records = track->has_lost_own_stack = false;
}

/* Frames that are still open stay so, unless they may have ended unseen. */
static void take_exit(struct track *track, const struct input *exit)
{
	if (track->space->prober && !track->estimates && !track->kernel_frames.count)
		hits_close_unwatched(track, exit->sp);
	while (track_top(track) && frame_plan(track_top(track))->bare_return)
		exits_close_top(track, EXIT_UNOBSERVED);
	if (track->kernel_frames.count) {
		track_advance(track, exit->time);
		track_close_kernel_frames(track, 0, EXIT_RETURNED);
	}
	if (track->estimates)
		exits_close_ended(track,
				  &(struct stack_observation){ MAX(exit->time, track->time + 1),
							       .limit = UINT64_MAX });
	track_advance(track, exit->time);
	track_emit(track, (struct event){ .kind = EVENT_TASK_EXIT });
}

/* Takes the inputs from INPUT_READING on. */
static void take_common(struct track *track, const struct input *input)
{
	switch (input->kind) {
	case INPUT_READING:
		readings_add(&track->readings, input->sp, input->value, input->data, input->size);
		break;
	case INPUT_LOSS:
		take_loss(track, input);
		break;
	case INPUT_ABANDON:
		advance(track, input);
		close_all(track, EXIT_UNOBSERVED);
		break;
	case INPUT_FORK:
		stacks_inherit(track, input->parent);
		break;
	case INPUT_EXEC:
		take_exec(track, input);
		break;
	case INPUT_EXIT:
		take_exit(track, input);
		break;
	case INPUT_FLUSH:
		track_flush_import(track);
		postponed_release(track, input->time);
		break;
	case INPUT_END:
		track_flush_import(track);
		postponed_free(track);
		track->kernel_frames.count = 0;
		track->sink.put = NULL;
		break;
	case INPUT_EVENT:
		if (track->sink.put)
			take_event(track, input);
		break;
	case INPUT_INTERPRETED_ENTRY:
		hooks_enter_interpreted(track, input);
		break;
	case INPUT_INTERPRETED_EXIT:
		hooks_leave_interpreted(track, input);
		break;
	default:
		advance(track, input);
		if (input->kind == INPUT_MARK)
			track_emit(track, input->event);
	}
}

bool rebuilder_take(struct track *track, const struct input *input)
{
	switch (input->kind) {
	case INPUT_HIT:
	case INPUT_UNWINDER_HIT:
		return take_hit(track, input);
	case INPUT_IGNORED_HIT:
		readings_drop(&track->readings, UINT64_MAX);
		break;
	case INPUT_FAULT:
		hits_fault(track, input);
		break;
	case INPUT_SIGNAL:
		hits_signal(track, input);
		break;
	case INPUT_STACK_COPY:
		backtraces_take_copy(track, input);
		break;
	case INPUT_SNAPSHOT:
		advance(track, input);
		return earlier_frames_open(track, input);
	case INPUT_PROBES_REMOVED:
		hits_note_removals(track, input->value);
		break;
	case INPUT_HELD:
		track->pending_overhead += input->value;
		break;
	case INPUT_ENTRY ... INPUT_INNER_EXIT:
		hooks_take(track, input);
		break;
	case INPUT_JUMP:
		hooks_take_jump(track, input);
		break;
	case INPUT_SIGNAL_STACK:
		track->declared_signal_stack = (struct memory_range){ input->sp, input->value };
		break;
	case INPUT_UNWIND_STEP:
		unwinds_take(track, input, 0);
		break;
	case INPUT_BACKTRACE:
		backtraces_take_walk(track, input);
		break;
	default:
		take_common(track, input);
	}
	return true;
}

void rebuilder_free(struct track *track)
{
	stacks_drop_fiber(track, EXIT_REPLACED);
	vec_free(&track->own_stack.frames);
	vec_free(&track->own_stack.segments);
	vec_free(&track->kernel_frames);
	vec_free(&track->counts);
	readings_free(&track->readings);
	backtraces_free(track->backtraces);
}
