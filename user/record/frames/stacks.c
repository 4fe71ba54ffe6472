/*
 * No hit names its stack, and a fiber's may lie anywhere, even inside another stack's frame. So
 * the evidence is the stack pointer's nearness to where each stack was left, and whether the task
 * was in code that can switch.
 */
#include "user/record/frames/stacks.h"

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

static bool is_fiber(const struct task *task)
{
	return task->stack != &task->home;
}

static bool may_switch(const struct task *task)
{
	const struct frame *top = task_top(task);

	return task->switching || (top && frame_plan(top)->switches_stacks);
}

/* Untraced code may switch too, and a library call is the sign of that. */
static bool may_switch_unseen(const struct task *task, uint64_t sp)
{
	const struct frame *top = task_top(task);

	return task->thread_group->fibers.count && distance(sp, task->stack->sp) > AT_ONCE &&
	       (!top || top->function >= top->binary->module->own_count);
}

bool stacks_unchanged(const struct task *task, const struct stack_observation *observation)
{
	uint64_t sp = observation->sp;

	if (task->signal_stack.size)
		return sp - task->signal_stack.start <= task->signal_stack.size;
	if (stack_segments_rule_out(task, sp))
		return false;
	if (task->stack->segments.count && !may_switch(task) && !observation->fabricated)
		return true;
	return !may_switch(task) && !observation->fabricated &&
	       distance(sp, task->stack->sp) < FAR && !(is_fiber(task) && sp > task->stack->top) &&
	       !may_switch_unseen(task, sp);
}

static bool holds(const struct stack *stack, uint64_t sp, uint64_t slack)
{
	uint64_t top = stack->top ?: stack->frames.count ? stack->frames.items[0].cfa : stack->sp;

	return sp + slack >= stack->sp && sp <= top + (stack->top ? 0 : SOON);
}

static struct stack *find_fiber(const struct thread_group *thread_group, uint64_t sp,
				uint64_t slack)
{
	size_t first = vec_rank(&thread_group->fibers, sp - 1);

	/* One fiber's stack may be a local variable of the next. */
	for (size_t i = first; i < first + 2 && i < thread_group->fibers.count; i++)
		if (holds(thread_group->fibers.items[i].stack, sp, slack))
			return thread_group->fibers.items[i].stack;
	return NULL;
}

static void emit_frames(struct task *task, enum entry_manner manner)
{
	vec_each(frame, &task->stack->frames)
		task_emit(task, (struct event){ .kind = EVENT_ENTRY,
						.function = frame->shown,
						.manner = manner });
}

static void suspend(struct task *task)
{
	struct stack *stack = task->stack;
	size_t count = stack->frames.count;

	if (!is_fiber(task))
		return;
	task_close_to(task, 0, EXIT_SUSPENDED);
	stack->frames.count = count;
	stack->runner = NULL;
	task->stack = &task->home;
	task->signal_stack.size = 0;
}

static void free_stack(struct stack *stack)
{
	vec_free(&stack->frames);
	vec_free(&stack->segments);
	free(stack);
}

static void forget(struct thread_group *thread_group, struct stack *stack)
{
	struct fiber *fiber = vec_find(&thread_group->fibers, stack->top);

	memmove(fiber, fiber + 1, (vec_last(&thread_group->fibers) - fiber) * sizeof(*fiber));
	thread_group->fibers.count--;
	free_stack(stack);
}

static struct stack *add_fiber(struct thread_group *thread_group, uint64_t top)
{
	const struct fiber *old = vec_find(&thread_group->fibers, top);
	struct stack *stack = allocate(struct stack);
	size_t at;

	if (old && old->stack->runner)
		suspend(old->stack->runner);
	if (old) /* its memory has been given to the new one */
		forget(thread_group, old->stack);
	at = vec_rank(&thread_group->fibers, top);
	vec_push(&thread_group->fibers, { 0 });
	memmove(&thread_group->fibers.items[at + 1], &thread_group->fibers.items[at],
		(thread_group->fibers.count - 1 - at) * sizeof(struct fiber));
	thread_group->fibers.items[at] = (struct fiber){ top, stack };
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
static struct stack *choose(struct task *task, const struct stack_observation *observation)
{
	const uint64_t slacks[] = { AT_ONCE, SOON };
	struct stack *current = task->stack;
	uint64_t sp = observation->sp;

	if (observation->fabricated)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(slacks); i++) {
		struct stack *fiber = find_fiber(task->thread_group, sp, slacks[i]);

		if (fiber)
			return fiber;
		if (holds(&task->home, sp, slacks[i]) &&
		    (!may_switch(task) || continues(&task->home, observation)))
			return &task->home;
	}
	if (may_switch(task) || distance(sp, current->sp) >= FAR)
		return NULL;
	return is_fiber(task) && sp > current->top ? NULL : current;
}

static void leave_signal_stack(struct task *task, const struct stack_observation *observation)
{
	struct stack_observation departure = *observation;

	departure.limit = UINT64_MAX;
	task_close_ended(task, &departure);
	task->signal_stack.size = 0;
}

/* The outermost frame of a fiber may simply return, to a caller that was never seen. */
static bool returns_past_top(struct task *task, const struct stack_observation *observation)
{
	struct stack *stack = task->stack;

	return is_fiber(task) && stack->frames.count && observation->sp > stack->top &&
	       !observation->landing && !may_switch(task) &&
	       task_sees_return(task, &stack->frames.items[0], observation);
}

void stacks_follow(struct task *task, const struct stack_observation *observation)
{
	struct stack *stack;

	if (task->signal_stack.size && !stacks_unchanged(task, observation))
		leave_signal_stack(task, observation);
	if (!task->signal_stack.size && !may_switch(task) && !observation->fabricated)
		stack_segments_follow(task, observation);
	if (stacks_unchanged(task, observation) || returns_past_top(task, observation))
		return;
	stack = choose(task, observation);
	if (stack == task->stack || (!stack && !is_fiber(task) && !task->home.sp))
		return;
	if (may_switch(task))
		task_advance(task, observation->time);
	suspend(task);
	if (stack == &task->home)
		return;
	if (!stack)
		stack = add_fiber(task->thread_group, observation->limit + RETURN_SLOT);
	if (stack->runner) /* another thread has left it, and not been seen since */
		suspend(stack->runner);
	stack->runner = task;
	task->stack = stack;
	task_advance(task, observation->time);
	emit_frames(task, ENTRY_RESUMED);
}

void stacks_drop_fiber(struct task *task, enum exit_manner manner)
{
	if (!is_fiber(task))
		return;
	task_close_to(task, 0, manner);
	forget(task->thread_group, task->stack);
	task->stack = &task->home;
	task->signal_stack.size = 0;
}

void stacks_settle(struct task *task, uint64_t sp)
{
	if (task->signal_stack.size)
		return;
	task->stack->sp = sp;
	if (is_fiber(task) && !task->stack->frames.count) {
		stacks_drop_fiber(task, EXIT_RETURNED);
		task->switching = true;
	}
}

static void copy_stack(struct stack *copy, const struct stack *original)
{
	copy->sp = original->sp;
	vec_append(&copy->frames, original->frames.items, original->frames.count);
	vec_append(&copy->segments, original->segments.items, original->segments.count);
}

void stacks_inherit(struct task *child, const struct task *parent)
{
	copy_stack(&child->home, &parent->home);
	emit_frames(child, ENTRY_INHERITED);
	python_task_inherit(&child->python, &parent->python);
	child->signal_stack = parent->signal_stack;
	vec_each(fiber, &parent->thread_group->fibers) {
		struct stack *copy = add_fiber(child->thread_group, fiber->top);

		copy_stack(copy, fiber->stack);
		if (fiber->stack == parent->stack) {
			copy->runner = child;
			child->stack = copy;
			emit_frames(child, ENTRY_INHERITED);
		}
	}
}

/* At an exec, the other threads have yet to end if their records were lost. */
void stacks_free_fibers(struct thread_group *thread_group)
{
	vec_each(fiber, &thread_group->fibers) {
		if (fiber->stack->runner)
			suspend(fiber->stack->runner);
		free_stack(fiber->stack);
	}
	vec_free(&thread_group->fibers);
}
