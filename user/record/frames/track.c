#include "user/record/frames/track.h"

#include "user/record/frames/counters.h"
#include "user/record/frames/unwinds.h"

void task_release_held(struct task *task)
{
	if (task->holding)
		task->sink.put(task->sink.context, &task->held);
	task->holding = false;
}

void task_emit_any(struct task *task, struct event event)
{
	if (!task->sink.put)
		return;
	task_release_held(task);
	event.time = task->kernel_time = task->time;
	event.overhead = task->kernel_overhead = task->overhead;
	task->sink.put(task->sink.context, &event);
}

void task_close_kernel_frames(struct task *task, size_t count, enum exit_manner manner)
{
	bool is_seen = manner != EXIT_UNOBSERVED;

	while (task->kernel_frames.count > count) {
		struct event exit = { is_seen ? task->time : task->kernel_time,
				      is_seen ? task->overhead : task->kernel_overhead,
				      .function = *vec_last(&task->kernel_frames),
				      .kind = EVENT_EXIT, .manner = manner };

		task->kernel_frames.count--;
		task->sink.put(task->sink.context, &exit);
	}
}

void task_emit(struct task *task, struct event event)
{
	if (task->kernel_frames.count && event_is_frame(&event))
		task_close_kernel_frames(task, 0, EXIT_UNOBSERVED);
	task_emit_any(task, event);
}

void task_advance(struct task *task, uint64_t time)
{
	uint64_t passed = time > task->time ? time - task->time : 0;

	task->overhead += task->unpaid < passed ? task->unpaid : passed;
	task->unpaid = 0;
	task->time += passed;
}

/* A covered frame's place may have to be worked out again, after a fork or a change of mappings. */
static const struct return_place *covered_place(struct task *task, const struct frame *frame)
{
	struct return_place *place = returns_place(task->process, frame->return_address);

	returns_watch(task->process, place, NULL, NO_FUNCTION);
	return place;
}

bool task_sees_return(struct task *task, const struct frame *frame,
		      const struct stack_observation *observation)
{
	const struct return_place *place;

	if (frame->cfa == observation->returning || observation->landing)
		return true;
	if (!frame->covered)
		return false;
	place = covered_place(task, frame);
	if (place->witness)
		return observation->binary == place->binary &&
		       observation->address >= place->address &&
		       observation->address <= place->witness;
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
static bool ends_with(struct task *task, const struct frame *frame, const struct frame *outer)
{
	const struct return_place *place;

	if (frame->cfa == outer->cfa || frame_ends_caller(frame, outer))
		return true;
	if (!frame->covered)
		return false;
	place = returns_place(task->process, frame->return_address);
	return place->binary == outer->binary && place->caller == outer->function;
}

static size_t count_remaining(const struct task *task, uint64_t limit)
{
	size_t floor = task->signal_stack.size ? task->signal_stack.floor : 0;
	size_t count = task->stack->frames.count;

	while (count > floor && task->stack->frames.items[count - 1].cfa <= limit)
		count--;
	return count;
}

/* Of the frames from `first` on, the observed ones come first. Returns where they end. */
static size_t count_observed(struct task *task, size_t first,
			     const struct stack_observation *observation)
{
	const struct frame *frames = task->stack->frames.items;
	size_t count = task->stack->frames.count, next = first + 1;

	if (first == count || observation->landing)
		return count;
	if (!task_sees_return(task, &frames[first], observation))
		return first;
	while (next < count && ends_with(task, &frames[next], &frames[next - 1]))
		next++;
	return next;
}

bool task_sees_all_returns(struct task *task, const struct stack_observation *observation)
{
	return count_observed(task, count_remaining(task, observation->limit), observation) ==
	       task->stack->frames.count;
}

void task_close_to(struct task *task, size_t count, enum exit_manner manner)
{
	for (struct stack *stack = task->stack; stack->frames.count > count;
	     stack->frames.count--) {
		const struct frame *frame = vec_last(&stack->frames);
		struct event event = { .kind = EVENT_EXIT,
				       .function = frame->shown,
				       .manner = manner };

		task_release_held(task);
		if (manner == EXIT_RETURNED && frame->unwound)
			unwinds_note_exit(task);
		if (manner == EXIT_RETURNED && frame_plan(frame)->counters)
			counters_note_exit(task, frame);
		if (manner == EXIT_RETURNED && frame_plan(frame)->result)
			event.values = readings_result(&task->readings, task->process,
						       frame_plan(frame)->result,
						       frame->cfa - RETURN_SLOT);
		task_emit(task, event);
	}
}

void task_close_dropped(struct task *task)
{
	for (const struct frame *top; (top = task_top(task)) && frame_plan(top)->dropped;)
		task_close_to(task, task->stack->frames.count - 1, EXIT_UNOBSERVED);
}

size_t task_close_ended(struct task *task, const struct stack_observation *observation)
{
	size_t before = task->stack->frames.count,
	       after = count_remaining(task, observation->limit);

	if (task->estimates && before > after && observation->time > task->time) {
		task_advance(task, task->time + (observation->time - task->time) / 2);
		task_close_to(task, after, EXIT_RETURNED);
	}
	task_close_to(task, count_observed(task, after, observation), EXIT_UNOBSERVED);
	task_advance(task, observation->time);
	task_close_to(task, after, EXIT_RETURNED);
	task_close_dropped(task);
	return before - after;
}

void task_exit(struct task *task, uint64_t time)
{
	if (task->kernel_frames.count) {
		task_advance(task, time);
		task_close_kernel_frames(task, 0, EXIT_RETURNED);
	}
	if (task->estimates)
		task_close_ended(task, &(struct stack_observation){
					       time > task->time ? time : task->time + 1,
					       .limit = UINT64_MAX });
	task_advance(task, time);
	task_emit(task, (struct event){ .kind = EVENT_TASK_EXIT });
}

void task_trust_returns(struct task *task)
{
	struct frame *top = task_top(task);

	if (!top || top->covered || !top->binary->plan->is_separable)
		return;
	for (struct frame *frame = top - top->tail_callers; frame <= top; frame++)
		frame->covered =
			returns_place(task->process, frame->return_address)->covered_since <
			task->time;
}

void task_doubt_returns(struct task *task, bool all)
{
	struct stack *stacks[] = { &task->home, task->stack };

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		vec_each(frame, &stacks[i]->frames)
			frame->covered = frame->covered && !all &&
					 covered_place(task, frame)->covered_since != NEVER;
}
