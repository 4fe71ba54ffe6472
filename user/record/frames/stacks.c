/*
 * No hit names its stack, and a fiber's may lie anywhere, even inside another stack's frame. So
 * the evidence is the stack pointer's nearness to where each stack was left, and whether the task
 * was in code that can switch.
 */
#include "user/record/frames/stacks.h"

#include <sys/param.h>

#include "user/record/frames/exits.h"
#include "user/record/frames/stack_segments.h"

/* A stack is resumed where it was left, or after untraced calls somewhat deeper. */
#define AT_ONCE 256
#define SOON (8 << 10)

/* No one function's frame is this large. */
#define FAR (256 << 20)

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static bool is_fiber(const struct track *track)
{
	return track->stack != &track->own_stack;
}

static bool is_stack_unknown(const struct track *track)
{
	return track->has_lost_own_stack && !is_fiber(track);
}

static bool may_switch(const struct track *track)
{
	const struct frame *top = track_top(track);

	return track->switching || (top && frame_plan(top)->switches_stacks);
}

/* Untraced code may switch too, and a library call is the sign of that. */
static bool may_switch_unseen(const struct track *track, uint64_t sp)
{
	const struct frame *top = track_top(track);

	return track->space->fibers.count && distance(sp, track->stack->sp) > AT_ONCE &&
	       (!top || top->function >= top->binary->module->own_count);
}

/* After a loss, a supposed fiber may be the stack of a handler whose signal was not seen. */
static bool is_far(const struct track *track, const struct stack_observation *observation)
{
	bool is_unsure = track->space->has_lost_fibers && is_fiber(track) &&
			 (observation->landing || !track_top(track));

	return distance(observation->sp, track->stack->sp) >= (is_unsure ? SOON : FAR);
}

bool stacks_unchanged(const struct track *track, const struct stack_observation *observation)
{
	uint64_t sp = observation->sp;

	if (track->signal_stack.size)
		return sp - track->signal_stack.start <= track->signal_stack.size;
	if (stack_segments_rule_out(track, sp) || is_stack_unknown(track))
		return false;
	if (track->stack->segments.count && !may_switch(track) && !observation->synthetic)
		return true;
	return !may_switch(track) && !observation->synthetic && !is_far(track, observation) &&
	       !(is_fiber(track) && sp > track->stack->top) && !may_switch_unseen(track, sp);
}

static bool holds(const struct stack *stack, uint64_t sp, uint64_t slack)
{
	uint64_t top = stack->top ?: stack->frames.count ? stack->frames.items[0].cfa : stack->sp;

	return sp + slack >= stack->sp && sp <= top + (stack->top ? 0 : SOON);
}

static struct stack *find_fiber(const struct address_space *space, uint64_t sp, uint64_t slack)
{
	size_t first = vec_rank(&space->fibers, sp - 1);

	/* One fiber's stack may be a local variable of the next. */
	for (size_t i = first; i < first + 2 && i < space->fibers.count; i++)
		if (holds(space->fibers.items[i].stack, sp, slack))
			return space->fibers.items[i].stack;
	return NULL;
}

static void emit_frames(struct track *track, enum entry_manner manner)
{
	vec_each(frame, &track->stack->frames)
		track_emit(track, (struct event){ .kind = EVENT_ENTRY,
						  .function = frame->shown,
						  .manner = manner });
}

static void suspend(struct track *track)
{
	struct stack *stack = track->stack;
	size_t count = stack->frames.count;

	if (!is_fiber(track))
		return;
	exits_close_to(track, 0, EXIT_SUSPENDED);
	stack->frames.count = count;
	stack->runner = NULL;
	track->stack = &track->own_stack;
	track->signal_stack.size = 0;
}

static void free_stack(struct stack *stack)
{
	vec_free(&stack->frames);
	vec_free(&stack->segments);
	free(stack);
}

static void forget(struct address_space *space, struct stack *stack)
{
	struct fiber *fiber = vec_find(&space->fibers, stack->top);

	memmove(fiber, fiber + 1, (vec_last(&space->fibers) - fiber) * sizeof(*fiber));
	space->fibers.count--;
	free_stack(stack);
}

static struct stack *add_fiber(struct address_space *space, uint64_t top)
{
	const struct fiber *old = vec_find(&space->fibers, top);
	struct stack *stack = allocate(struct stack);
	size_t at;

	space->has_switched = true;
	if (old && old->stack->runner)
		suspend(old->stack->runner);
	if (old) /* its memory has been given to the new one */
		forget(space, old->stack);
	at = vec_rank(&space->fibers, top);
	vec_push(&space->fibers, { 0 });
	memmove(&space->fibers.items[at + 1], &space->fibers.items[at],
		(space->fibers.count - 1 - at) * sizeof(struct fiber));
	space->fibers.items[at] = (struct fiber){ top, stack };
	stack->top = stack->sp = top;
	return stack;
}

/* Whether the observation continues a stack's frames, instead of just lying in one's memory. */
static bool continues(const struct stack *stack, const struct stack_observation *observation)
{
	if (!observation->entered || observation->sp <= stack->sp + AT_ONCE)
		return true;
	vec_each(frame, &stack->frames)
		if (frame->binary == observation->binary &&
		    frame->function == observation->function)
			return true;
	return false;
}

/* NULL stands for a stack that has not been seen before. */
static struct stack *choose(struct track *track, const struct stack_observation *observation)
{
	const uint64_t slacks[] = { AT_ONCE, SOON };
	struct stack *current = track->stack;
	uint64_t sp = observation->sp;

	if (observation->synthetic)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(slacks); i++) {
		struct stack *fiber = find_fiber(track->space, sp, slacks[i]);

		if (fiber)
			return fiber;
		if (!track->has_lost_own_stack && holds(&track->own_stack, sp, slacks[i]) &&
		    (!may_switch(track) || continues(&track->own_stack, observation)))
			return &track->own_stack;
	}
	if (may_switch(track) || is_stack_unknown(track) || is_far(track, observation))
		return NULL;
	return is_fiber(track) && sp > current->top ? NULL : current;
}

void stacks_leave_signal_stack(struct track *track, const struct stack_observation *observation)
{
	struct stack_observation departure = *observation;

	if (!track->signal_stack.size || stacks_unchanged(track, observation))
		return;
	departure.limit = UINT64_MAX;
	if (track_top(track) && (track->estimates || exits_sees_all_returns(track, &departure)))
		exits_close_ended(track, &departure);
	exits_close_to(track, track->interrupted, EXIT_UNOBSERVED);
	track->signal_stack.size = 0;
}

/* The outermost frame of a fiber may simply return, to a caller that was never seen. */
static bool returns_past_top(struct track *track, const struct stack_observation *observation)
{
	struct stack *stack = track->stack;

	return is_fiber(track) && stack->frames.count && observation->sp > stack->top &&
	       !observation->landing && !may_switch(track) &&
	       exits_sees_return(track, &stack->frames.items[0], observation);
}

static void lose_own_stack(struct track *track)
{
	stacks_drop_fiber(track, EXIT_UNOBSERVED);
	exits_close_to(track, 0, EXIT_UNOBSERVED);
	track->signal_stack.size = 0;
	track->has_lost_own_stack = true;
}

void stacks_follow(struct track *track, const struct stack_observation *observation)
{
	struct stack *stack;

	stacks_leave_signal_stack(track, observation);
	if (!track->signal_stack.size && !may_switch(track) && !observation->synthetic)
		stack_segments_follow(track, observation);
	if (stacks_unchanged(track, observation))
		return;
	if (returns_past_top(track, observation)) {
		if (!track->space->has_lost_fibers)
			return;
		exits_close_ended(track, observation); /* what runs above counts as a new fiber */
		stacks_settle(track, observation->sp);
	}
	stack = choose(track, observation);
	if (stack == track->stack ||
	    (!stack && !is_fiber(track) && !track->own_stack.sp && !track->has_lost_own_stack))
		return;
	if (may_switch(track))
		track_advance(track, observation->time);
	else if (track->space->has_lost_fibers) /* it may only have returned to unknown frames */
		stacks_drop_fiber(track, EXIT_UNOBSERVED);
	if (track->has_lost_records &&
	    !track->has_lost_own_stack) /* its first switch may be lost */
		lose_own_stack(track);
	suspend(track);
	if (stack == &track->own_stack)
		return;
	if (!stack) /* after a loss, an outer call's return address may be in the next word */
		stack = add_fiber(track->space,
				  observation->limit + RETURN_SLOT - track->space->has_lost_fibers);
	if (stack->runner) /* another thread has left it, and not been seen since */
		suspend(stack->runner);
	stack->runner = track;
	track->stack = stack;
	track_advance(track, observation->time);
	emit_frames(track, ENTRY_RESUMED);
}

void stacks_drop_fiber(struct track *track, enum exit_manner manner)
{
	if (!is_fiber(track))
		return;
	exits_close_to(track, 0, manner);
	forget(track->space, track->stack);
	track->stack = &track->own_stack;
	track->signal_stack.size = 0;
}

/* If the lost records may have come from outside a running handler, so may the ends of frames. */
static void close_lost_frames(struct track *track, uint64_t limit)
{
	struct memory_range handler = track->signal_stack;

	if (handler.size && (limit - handler.start > handler.size || track->stack->sp < limit)) {
		exits_close_to(track, track->interrupted, EXIT_UNOBSERVED);
		track->signal_stack.size = 0;
	}
	while (track_top(track) && track_top(track)->cfa <= limit)
		exits_close_top(track, EXIT_UNOBSERVED);
	track->signal_stack = handler; /* the next observation shows whether it is still there */
	track->interrupted = MIN(track->interrupted, track->stack->frames.count);
}

void stacks_lose(struct track *track, uint64_t limit)
{
	struct address_space *space = track->space;

	close_lost_frames(track, limit);
	space->has_lost_fibers = track->has_lost_records = true;
	if (!space->has_switched)
		return;
	lose_own_stack(track);
	for (size_t i = space->fibers.count; i--;)
		if (!space->fibers.items[i].stack->runner)
			forget(space, space->fibers.items[i].stack);
}

void stacks_settle(struct track *track, uint64_t sp)
{
	track->is_handler_seen = track->signal_stack.size;
	if (track->signal_stack.size)
		return;
	track->stack->sp = sp;
	if (is_fiber(track) && !track->stack->frames.count) {
		stacks_drop_fiber(track, EXIT_RETURNED);
		track->switching = true;
	}
}

static void copy_stack(struct stack *copy, const struct stack *original)
{
	copy->sp = original->sp;
	vec_append(&copy->frames, original->frames.items, original->frames.count);
	vec_append(&copy->segments, original->segments.items, original->segments.count);
}

void stacks_inherit(struct track *child, const struct track *parent)
{
	copy_stack(&child->own_stack, &parent->own_stack);
	emit_frames(child, ENTRY_INHERITED);
	child->signal_stack = parent->signal_stack;
	child->interrupted = parent->interrupted;
	child->has_lost_records = parent->has_lost_records;
	child->has_lost_own_stack = parent->has_lost_own_stack;
	child->space->has_switched = parent->space->has_switched;
	child->space->has_lost_fibers = parent->space->has_lost_fibers;
	vec_each(fiber, &parent->space->fibers) {
		struct stack *copy = add_fiber(child->space, fiber->top);

		copy_stack(copy, fiber->stack);
		if (fiber->stack == parent->stack) {
			copy->runner = child;
			child->stack = copy;
			emit_frames(child, ENTRY_INHERITED);
		}
	}
}

/* At an exec, the other threads have yet to end if their records were lost. */
void stacks_free_fibers(struct address_space *space)
{
	vec_each(fiber, &space->fibers) {
		if (fiber->stack->runner)
			suspend(fiber->stack->runner);
		free_stack(fiber->stack);
	}
	vec_free(&space->fibers);
	space->has_switched = space->has_lost_fibers = false;
}
