#include "user/record/frames/stack_segments.h"

#include "user/record/frames/exits.h"

/* __morestack and its helpers go no deeper, and no code that calls main() is higher. */
#define NEARBY 1024

/* No segment that has frames goes further down. */
#define LARGEST_SEGMENT (256 << 20)

static struct stack_segment *current(const struct stack *stack)
{
	return stack->segments.count ? vec_last(&stack->segments) : NULL;
}

static bool is_finished(const struct stack *stack, const struct stack_segment *segment)
{
	return stack->frames.count <= segment->floor;
}

static bool holds(const struct stack *stack, const struct stack_segment *segment, uint64_t sp)
{
	return segment->top - sp <= (is_finished(stack, segment) ? NEARBY : LARGEST_SEGMENT);
}

static void leave(struct stack *stack)
{
	const struct stack_segment *segment = &stack->segments.items[--stack->segments.count];

	if (segment->floor && segment->floor <= stack->frames.count &&
	    stack->frames.items[segment->floor - 1].cfa == segment->top + NEARBY)
		stack->frames.items[segment->floor - 1].cfa = segment->outer_cfa;
	stack->sp = segment->outer_sp;
}

static uint64_t top_of_first(const struct stack *stack)
{
	return (stack->frames.count ? stack->frames.items[0].cfa : stack->sp) + NEARBY;
}

static void push(struct stack *stack, uint64_t top)
{
	struct stack_segment segment = { top, stack->frames.count, .outer_sp = stack->sp };

	segment.outer_top = current(stack) ? current(stack)->top : top_of_first(stack);
	if (segment.floor) {
		segment.outer_cfa = vec_last(&stack->frames)->cfa;
		vec_last(&stack->frames)->cfa = top + NEARBY;
	}
	vec_push(&stack->segments, segment);
	stack->sp = top;
}

/* A hook gives only the low bits of a return address. */
static bool returns_to_morestack(const struct track *track, const struct frame *frame)
{
	uint64_t address = frame->binary->plan->body_return;

	return address && (uint16_t)frame->return_address ==
				  (uint16_t)(address + space_bias(track->space, frame->binary));
}

void stack_segments_enter(struct track *track, const struct frame *frame)
{
	struct stack *stack = track->stack;

	if (!frame_plan(frame)->splits_stack || !returns_to_morestack(track, frame))
		return;
	while (current(stack) && is_finished(stack, current(stack)))
		leave(stack);
	if (!current(stack) || current(stack)->top != frame->cfa) /* or else it is a tail call */
		push(stack, frame->cfa);
}

bool stack_segments_rule_out(const struct track *track, uint64_t sp)
{
	const struct stack *stack = track->stack;
	const struct frame *top = track_top(track);

	if (current(stack))
		return !holds(stack, current(stack), sp) ||
		       (sp < stack->sp && sp <= current(stack)->outer_top &&
			sp >= current(stack)->outer_sp && current(stack)->outer_top < stack->sp);
	return top && frame_plan(top)->splits_stack && sp > top_of_first(stack);
}

/* How many segments remain if the stack pointer is on the one whose top is next above it. */
static size_t count_remaining(const struct stack *stack, uint64_t sp)
{
	uint64_t best = current(stack)->top >= sp ? current(stack)->top : UINT64_MAX;
	size_t count = best == UINT64_MAX ? 0 : stack->segments.count;

	for (size_t i = 0; i < stack->segments.count; i++) {
		if (stack->segments.items[i].outer_top >= sp &&
		    stack->segments.items[i].outer_top < best) {
			best = stack->segments.items[i].outer_top;
			count = i;
		}
	}
	return count;
}

/* In a static program, __morestack calls traced functions on a segment that has no body yet. */
static bool is_on_new_segment(const struct track *track,
			      const struct stack_observation *observation)
{
	const struct stack *stack = track->stack;

	if (!observation->entered || !observation->entered->plan->body_return || !stack->sp)
		return false;
	vec_each(segment, &stack->segments)
		if (observation->sp <= segment->outer_top &&
		    observation->sp + NEARBY >= segment->outer_sp)
			return false;
	return current(stack) ? stack_segments_rule_out(track, observation->sp) :
				top_of_first(stack) - observation->sp > LARGEST_SEGMENT;
}

void stack_segments_follow(struct track *track, const struct stack_observation *observation)
{
	struct stack *stack = track->stack;
	size_t count;

	while (current(stack) && is_finished(stack, current(stack)) &&
	       !holds(stack, current(stack), observation->sp))
		leave(stack);
	if (is_on_new_segment(track, observation))
		push(stack, observation->limit);
	if (!current(stack) ||
	    (!observation->landing && !stack_segments_rule_out(track, observation->sp)))
		return;
	count = count_remaining(stack, observation->sp);
	if (observation->landing)
		track_advance(track, observation->time);
	while (stack->segments.count > count) {
		exits_close_to(track, current(stack)->floor,
			       observation->landing ? EXIT_RETURNED : EXIT_UNOBSERVED);
		leave(stack);
	}
}
