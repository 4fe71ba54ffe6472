#include "user/record/frames/hooks.h"

#include <sys/param.h>

#include "user/record/frames/calls.h"
#include "user/record/frames/exits.h"
#include "user/record/frames/stacks.h"
#include "user/store/event_values/unwinds.h"

/* Bounds what a forged exit can cost. */
#define DEEPEST_SEARCH 4096

/* Above every stack. No native frame's address is odd. */
#define OUTERMOST_CFA (1ULL << 62 | 1)

/* A dummy binary for interpreted frames, whose one function needs no special treatment. */
static struct function symbol = { .name = "" };
static struct module module = { .name = "", .functions = { &symbol, 1 }, .own_count = 1 };
static struct planned_function planned;
static struct plan plan = { &module, &planned };
static struct binary interpreter = { &module, .plan = &plan };

/*
 * The signal stack may be a local variable at the very top of a frame, but never holds its
 * `cfa`.
 */
static void enter_signal_stack(struct track *track, uint64_t cfa)
{
	const struct memory_range *declared = &track->declared_signal_stack;

	if (track->signal_stack.size || cfa - declared->start >= declared->size)
		return;
	track->signal_stack = *declared;
	track->interrupted = track->stack->frames.count;
}

/* -finstrument-functions also reports inlined functions, so its frames are ended by name. */
static void take_inner(struct track *track, const struct input *input,
		       struct stack_observation *observation)
{
	uint64_t address = input->ip;
	struct binary *binary = space_code_at(track->space, &address);
	uint32_t function =
		binary && binary->plan ? module_function_at(binary->module, address) : NO_FUNCTION;
	size_t count = track->stack->frames.count, least = count - MIN(count, DEEPEST_SEARCH);
	const struct frame *frames = track->stack->frames.items;

	if (function == NO_FUNCTION || !binary->plan->functions[function].selected ||
	    !binary->plan->functions[function].reports_itself)
		return;
	if (input->kind == INPUT_INNER_ENTRY) {
		observation->entered = binary;
		stacks_follow(track, observation);
		exits_close_ended(track, observation);
		calls_open_inside(track, binary, function, observation->limit);
		return;
	}
	while (count > least &&
	       (frames[count - 1].binary != binary || frames[count - 1].function != function))
		count--;
	if (count == least)
		return;
	exits_close_to(track, count, EXIT_UNOBSERVED);
	track_advance(track, observation->time);
	exits_close_top(track, EXIT_RETURNED);
}

static void include_bare_returns(const struct track *track, struct stack_observation *observation)
{
	const struct frame *frames = track->stack->frames.items;

	for (size_t i = track->stack->frames.count;
	     i-- > 1 && frames[i].cfa <= observation->returning;)
		if (frames[i].cfa == observation->returning &&
		    frame_ends_caller(&frames[i], &frames[i - 1]))
			observation->limit = observation->returning = frames[i - 1].cfa;
}

void hooks_take(struct track *track, const struct input *input)
{
	struct stack_observation observation = { input->time, input->sp, input->sp + RETURN_SLOT,
						 .function = NO_FUNCTION };
	enum input_kind kind = input->kind;

	enter_signal_stack(track, observation.limit);
	if (kind == INPUT_ENTRY) {
		calls_enter(track, input->binary, input->call.function, &observation,
			    input->call.return_address);
	} else if (kind == INPUT_INNER_ENTRY || kind == INPUT_INNER_EXIT) {
		take_inner(track, input, &observation);
	} else {
		observation.returning = kind == INPUT_RETURN ? observation.limit : 0;
		observation.landing = kind == INPUT_LANDING;
		observation.limit -= kind == INPUT_SWITCH; /* which may be reached by a tail call */
		stacks_follow(track, &observation);
		include_bare_returns(track, &observation);
		exits_close_ended(track, &observation);
	}
	track->switching = kind == INPUT_SWITCH;
	stacks_settle(track, input->sp);
	readings_drop(&track->readings, input->sp);
}

void hooks_take_jump(struct track *track, const struct input *input)
{
	struct frame *top = track_top(track);

	if (!top || top->cfa != input->sp + RETURN_SLOT)
		return;
	for (struct frame *frame = top - top->tail_callers; frame <= top; frame++) {
		frame->return_address = input->call.return_address;
		frame->has_vanished = input->value;
	}
}

/* Only bytecode calls a builtin, so such a call also ends native frames with no return hook. */
void hooks_enter_interpreted(struct track *track, const struct input *input)
{
	const struct frame *top;

	while ((top = track_top(track)) &&
	       (top->has_vanished || (input->value && frame_plan(top)->bare_return)))
		exits_close_top(track, EXIT_UNOBSERVED);
	track_advance(track, input->time);
	if (input->event.hidden)
		return;
	track_emit(track, input->event);
	vec_push(&track->stack->frames, { !top ? OUTERMOST_CFA : (top->cfa - 1) | 1,
					  .binary = &interpreter, .shown = input->event.function });
}

/* The frame may have ended already, with the native one around it. */
void hooks_leave_interpreted(struct track *track, const struct input *input)
{
	struct stack *stack = track->stack;
	struct event exit = input->event;

	if (input->value >= stack->frames.count ||
	    stack->frames.items[input->value].binary != &interpreter)
		return;
	exits_close_to(track, input->value + 1, EXIT_UNOBSERVED);
	track_advance(track, input->time);
	if (input->is_unwound)
		track_mark_unwind(track, UNWOUND, NULL);
	exit.function = stack->frames.items[--stack->frames.count].shown;
	track_emit(track, exit);
}
