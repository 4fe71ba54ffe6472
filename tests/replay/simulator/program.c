/* The made-up program: its threads take random steps, and what truly happens is written down. */
#include "tests/replay/simulator/simulator.h"

#define STEPS 400
#define MOST_THREADS 12
#define MOST_FIBERS 4
#define DEEPEST 12
#define STACK_BYTES (1 << 16)
#define RED_ZONE 1024 /* with a signal's frame */

/* Some lie next to each other, and some far apart. */
static uint64_t new_stack_top(void)
{
	static const uint64_t regions[] = { 0x7ffd00000000, 0x7f8000000000, 0x560000000000 };

	return regions[choose(ARRAY_SIZE(regions))] +
	       (uint64_t)++simulation.next_stack * STACK_BYTES;
}

static void tick(void)
{
	simulation.time += 10;
}

static struct true_frame *top_of(const struct thread *thread)
{
	return thread->stack->frames.count ? vec_last(&thread->stack->frames) : NULL;
}

static uint64_t stack_pointer(const struct thread *thread)
{
	const struct true_frame *top = top_of(thread);

	return top ? top->cfa - code_frame_size(top->function) : thread->stack->top;
}

static bool is_in_handler(const struct thread *thread)
{
	vec_each(frame, &thread->stack->frames)
		if (frame->is_handler)
			return true;
	return false;
}

static void begin_span(struct thread *thread, struct true_stack *stack, struct true_frame *frame,
		       enum entry_manner manner)
{
	const struct true_frame *caller = frame > stack->frames.items ?
						  frame - 1 :
					  stack != &thread->home && thread->home.frames.count ?
						  vec_last(&thread->home.frames) :
						  NULL;

	vec_push(&thread->spans,
		 { simulation.time, 0, frame->function, caller ? caller->span + 1 : 0, manner,
		   .is_at_home = stack == &thread->home,
		   manner == ENTRY_CALLED ? NULL : frame->thread, frame->span });
	frame->thread = thread;
	frame->span = thread->spans.count - 1;
}

static void end_spans(struct thread *thread, const struct true_stack *stack, size_t kept,
		      enum exit_manner manner)
{
	for (size_t i = kept; i < stack->frames.count; i++) {
		thread->spans.items[stack->frames.items[i].span].end = simulation.time;
		thread->spans.items[stack->frames.items[i].span].exit_manner = manner;
	}
}

/* Also enters what the function calls before it passes any probe of its own. */
static void enter(struct thread *thread, struct true_frame frame)
{
	struct true_stack *stack = thread->stack;
	size_t first = stack->frames.count;

	for (;;) {
		const struct return_point *call = code_call(frame.function, 0);

		vec_push(&stack->frames, frame);
		begin_span(thread, stack, vec_last(&stack->frames), ENTRY_CALLED);
		if (!(call->flags & RETURN_IMPLIES_ENTRY))
			break;
		frame = (struct true_frame){ call->callee, stack_pointer(thread),
					     BIAS + call->address };
	}
	report_entry(thread, stack->frames.items + first, stack->frames.count - first);
}

static uint32_t any_function(void)
{
	return 1 + choose(FUNCTIONS - 1);
}

/* Some calls come from untraced code, as callbacks do. */
static void call(struct thread *thread, uint32_t function)
{
	struct true_frame frame = { function, stack_pointer(thread),
				    UNTRACED_CODE + 0x10 * choose(4) };

	if (top_of(thread) && (function == SWAP || !one_in(8))) {
		frame.return_address =
			BIAS + code_call(top_of(thread)->function, 1 + choose(CALLS - 1))->address;
	} else {
		report_pending(thread);
		frame.cfa -= 16 * choose(4);
	}
	if (frame.return_address == thread->returned.return_address) /* a loop has a probe */
		report_pending(thread);
	tick();
	enter(thread, frame);
}

static void tail_call(struct thread *thread)
{
	struct true_frame frame = *top_of(thread);

	report_pending(thread);
	tick();
	frame.function = any_function();
	report_jump(thread, top_of(thread), frame.function);
	tick();
	frame.is_tail_call = true;
	enter(thread, frame);
}

static void leave(struct thread *thread)
{
	struct true_frame frame = *top_of(thread);
	size_t kept = thread->stack->frames.count - 1;

	while (thread->stack->frames.items[kept].is_tail_call)
		kept--;
	end_spans(thread, thread->stack, kept, EXIT_RETURNED);
	thread->stack->frames.count = kept;
	report_return(thread, &frame);
}

static void forget_fiber(struct true_process *process, struct true_stack *fiber)
{
	vec_each(other, &process->fibers)
		if (*other == fiber)
			vec_remove(&process->fibers, other);
	vec_free(&fiber->frames);
	free(fiber);
}

static void forget_fibers(struct true_process *process)
{
	vec_each(fiber, &process->fibers) {
		vec_free(&(*fiber)->frames);
		free(*fiber);
	}
	vec_free(&process->fibers);
}

/* A fiber whose first function returns goes back to its thread's own stack. */
static void return_from_call(struct thread *thread)
{
	tick();
	leave(thread);
	if (thread->stack == &thread->home || top_of(thread))
		return;
	forget_fiber(thread->process, thread->stack);
	thread->stack = &thread->home;
	tick();
	vec_push(&thread->arrivals, simulation.time);
	leave(thread);
	report_pending(thread);
}

static void long_jump(struct thread *thread)
{
	struct true_stack *stack = thread->stack;
	size_t kept = 1 + choose(stack->frames.count - 1);

	if (stack->frames.items[kept].is_tail_call)
		return;
	report_pending(thread);
	tick();
	end_spans(thread, stack, kept, EXIT_RETURNED);
	stack->frames.count = kept;
	report_landing(thread, top_of(thread)->function, stack_pointer(thread));
}

/* Nothing could show that another thread has changed the fiber, until that one's loss is reported.
 */
static bool may_resume(const struct thread *thread, const struct true_stack *fiber)
{
	return !fiber->runner &&
	       (!fiber->last_runner || fiber->last_runner == thread || !fiber->last_runner->lost);
}

static struct true_stack *choose_stack(struct thread *thread)
{
	struct true_process *process = thread->process;
	size_t choice = choose(process->fibers.count + 2);

	if (choice < process->fibers.count)
		return may_resume(thread, process->fibers.items[choice]) ?
			       process->fibers.items[choice] :
			       NULL;
	if (choice == process->fibers.count || process->fibers.count == MOST_FIBERS)
		return thread->stack == &thread->home ? NULL : &thread->home;
	vec_push(&process->fibers,
		 duplicate(&(struct true_stack){ new_stack_top() }, sizeof(struct true_stack)));
	return *vec_last(&process->fibers);
}

static void switch_stacks(struct thread *thread)
{
	struct true_stack *next = choose_stack(thread);

	if (!next)
		return;
	call(thread, SWAP);
	tick();
	if (thread->stack != &thread->home)
		end_spans(thread, thread->stack, 0, EXIT_SUSPENDED);
	else
		vec_push(&thread->departures, simulation.time);
	if (next == &thread->home)
		vec_push(&thread->arrivals, simulation.time);
	thread->stack->runner = NULL;
	thread->stack = next;
	next->runner = next->last_runner = thread;
	if (!next->frames.count) {
		enter(thread, (struct true_frame){ 1 + choose(ROOTS), next->top, FIBER_RETURN });
		return;
	}
	vec_each(frame, &next->frames)
		if (next != &thread->home)
			begin_span(thread, next, frame, ENTRY_RESUMED);
	leave(thread);
	report_pending(thread);
}

/* It may come between a return and the probe that covers it. */
static void take_signal(struct thread *thread)
{
	struct true_frame frame = { 1 + choose(ROOTS), stack_pointer(thread) - RED_ZONE,
				    SIGNAL_RETURN, .is_handler = true };
	bool moves = thread->signal_stack && one_in(2);

	tick();
	report_signal(thread, BIAS + code_address(top_of(thread)->function, BODY_OFFSET),
		      stack_pointer(thread), frame.function, moves);
	if (moves)
		frame.cfa = thread->signal_stack + STACK_BYTES - RED_ZONE;
	tick();
	enter(thread, frame);
}

static struct true_process *new_process(void)
{
	vec_push(&simulation.processes, allocate(struct true_process));
	(*vec_last(&simulation.processes))->id = simulation.next_id;
	return *vec_last(&simulation.processes);
}

static struct thread *new_thread(struct true_process *process)
{
	struct thread *thread = allocate(struct thread);

	*thread = (struct thread){
		simulation.next_id++, process, { new_stack_top() }, &thread->home
	};
	process->threads++;
	vec_push(&simulation.threads, thread);
	return thread;
}

static void copy_stack(struct true_stack *copy, const struct true_stack *original)
{
	copy->top = original->top;
	vec_append(&copy->frames, original->frames.items, original->frames.count);
}

static void inherit_stacks(struct thread *child, const struct thread *parent)
{
	copy_stack(&child->home, &parent->home);
	vec_each(frame, &child->home.frames)
		begin_span(child, &child->home, frame, ENTRY_INHERITED);
	vec_each(fiber, &parent->process->fibers) {
		struct true_stack *copy;

		if ((*fiber)->runner && *fiber != parent->stack) /* its thread is not copied */
			continue;
		copy = allocate(struct true_stack);
		copy_stack(copy, *fiber);
		vec_push(&child->process->fibers, copy);
		if (*fiber != parent->stack)
			continue;
		child->stack = copy;
		copy->runner = copy->last_runner = child;
		vec_each(frame, &copy->frames)
			begin_span(child, copy, frame, ENTRY_INHERITED);
	}
}

static void fork_task(struct thread *parent)
{
	bool is_thread = one_in(2);
	struct thread *child = new_thread(is_thread ? parent->process : new_process());

	report_pending(parent);
	tick();
	if (!is_thread)
		inherit_stacks(child, parent);
	report_change(SIMULATED_FORK, parent, child, 0);
	child->signal_stack = is_thread ? 0 : parent->signal_stack;
	report_signal_stack(child);
}

static void exec_program(struct thread *thread)
{
	report_pending(thread);
	tick();
	end_spans(thread, thread->stack, 0, EXIT_REPLACED);
	end_spans(thread, &thread->home, 0, EXIT_REPLACED);
	forget_fibers(thread->process);
	table_clear(&thread->process->late_probes, NULL);
	thread->home.frames.count = thread->signal_stack = 0;
	thread->home.top = new_stack_top();
	thread->stack = &thread->home;
	report_change(SIMULATED_EXEC, thread, NULL, 0);
}

static void exit_thread(struct thread *thread)
{
	report_pending(thread);
	tick();
	thread->has_exited = true;
	thread->exit_time = simulation.time;
	thread->process->threads--;
	report_change(SIMULATED_EXIT, thread, NULL, stack_pointer(thread) - 64);
}

/* For what takes long, or changes the tasks. */
static void take_rare_action(struct thread *thread)
{
	uint64_t choice = choose(40);
	bool is_leader = thread->id == thread->process->id;

	if (choice < 20) {
		report_pending(thread);
		report_wait(thread, stack_pointer(thread) - 64);
	} else if (is_in_handler(thread)) {
		return;
	} else if (choice < 30 && top_of(thread) && simulation.has_fibers) {
		switch_stacks(thread);
	} else if (choice < 34 && simulation.threads.count < MOST_THREADS) {
		fork_task(thread);
	} else if (choice < 37 && !thread->signal_stack) {
		thread->signal_stack = new_stack_top() - STACK_BYTES;
		report_signal_stack(thread);
	} else if (choice == 37 && is_leader && thread->process->threads == 1) {
		exec_program(thread);
	} else if (choice == 38 && !is_leader) {
		exit_thread(thread);
	}
}

static void take_action(struct thread *thread)
{
	const struct true_frame *top = top_of(thread);
	size_t depth = thread->stack->frames.count;
	uint64_t choice = choose(100);

	if (choice < 14)
		take_rare_action(thread);
	else if (!top || (choice < 54 && depth < DEEPEST))
		call(thread, any_function());
	else if (choice < 60 && code_plan(top->function)->tail_calls && depth < DEEPEST)
		tail_call(thread);
	else if (choice >= 97 && !is_in_handler(thread))
		take_signal(thread);
	else if (choice == 96 && depth > 1)
		long_jump(thread);
	else
		return_from_call(thread);
}

void program_run(void)
{
	delivery_begin(new_thread(new_process()));
	for (int step = 0; step < STEPS; step++) {
		struct thread *thread = simulation.threads.items[choose(simulation.threads.count)];

		if (simulation.loses_records && one_in(25))
			thread->to_lose = 1 + choose(12);
		for (uint64_t left = 1 + choose(6); left && !thread->has_exited; left--)
			take_action(thread);
		report_pending(thread);
		simulation.time += (2 + choose(8)) * SLACK;
		if (one_in(4))
			delivery_take(choose(simulation.ring.count + 1));
		if (simulation.method != HOOKS && one_in(60))
			delivery_change_plan();
	}
	for (size_t i = simulation.threads.count; i--;)
		if (!simulation.threads.items[i]->has_exited)
			exit_thread(simulation.threads.items[i]);
	delivery_end();
}

void program_free(void)
{
	vec_each(thread, &simulation.threads) {
		vec_free(&(*thread)->home.frames);
		vec_free(&(*thread)->spans);
		vec_free(&(*thread)->switches);
		vec_free(&(*thread)->departures);
		vec_free(&(*thread)->losses);
		vec_free(&(*thread)->arrivals);
		vec_free(&(*thread)->inputs);
		vec_free(&(*thread)->shown);
		vec_free(&(*thread)->open);
		free(*thread);
	}
	vec_each(process, &simulation.processes) {
		forget_fibers(*process);
		table_clear(&(*process)->late_probes, NULL);
		free(*process);
	}
	vec_free(&simulation.threads);
	vec_free(&simulation.processes);
}
