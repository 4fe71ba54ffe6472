#include "user/record/engines/mcount/hook_records.h"

#include <sys/param.h>

#include "arch/unwinding.h"
#include "user/base/text.h"
#include "user/record/frames/calls.h"
#include "user/record/sources/python/python_frames.h"

/* A call that goes deeper than this at once may be on another stack. */
#define PLAIN_DESCENT (1 << 20)

/* Longer chains of tail calls are left to the rebuilder. */
#define PLAIN_TAIL_CALLERS 64

/* Bounds what forged records can cost. */
#define DEEPEST_STACK (1 << 24)

void decoder_learn_functions(struct decoder *decoder)
{
	const struct binaries *binaries = decoder->tasks->binaries;
	size_t planned = 0, known = decoder->callees.count;

	vec_each(binary, &binaries->all) {
		const struct module *module = (*binary)->module;

		planned += (*binary)->plan != NULL;
		if (!(*binary)->plan || (*binary)->first_function < decoder->callees.count)
			continue;
		while (decoder->callees.count < (*binary)->first_function)
			vec_push(&decoder->callees, { 0 });
		for (uint32_t i = 0; i < module->functions.count; i++) {
			const struct planned_function *function = &(*binary)->plan->functions[i];

			vec_push(&decoder->callees,
				 { *binary, i,
				   !function->switches_stacks && !function->bare_return &&
					   !function->arguments && !function->counters &&
					   !function->result && !function->splits_stack });
		}
	}
	if (planned < 2 || known == decoder->callees.count)
		return;
	/* A library call may now lead to a traced function. */
	vec_each(callee, &decoder->callees)
		callee->plain =
			callee->plain && callee->function < callee->binary->module->own_count;
}

/* The address of the return slot that a record names: the word below a stack pointer. */
static uint64_t place_of(uint64_t what)
{
	return (((what >> HOOK_KIND_BITS) + 1) << PLACE_SHIFT) - RETURN_SLOT;
}

/* Whether take_plain() may be used: the thread is in no state that a call or a return could end. */
static bool allows_fast_path(const struct track *track)
{
	const struct frame *top = track_top(track);

	return top && !track->switching && !track->has_pending_import &&
	       !track->readings.pending.count && !track->space->fibers.count &&
	       !track->signal_stack.size && !track->kernel_frames.count &&
	       !frame_plan(top)->switches_stacks;
}

/* For a HOOK_RETURN, or the entry of a function that has a callee. */
static struct input call_input(const struct decoder *decoder, const struct hook_record *record,
			       uint64_t what, uint64_t time)
{
	const struct callee *callee;

	if ((what & HOOK_KIND_MASK) < HOOK_FIRST_FUNCTION)
		return (struct input){ INPUT_RETURN, time, place_of(what) };
	callee = &decoder->callees.items[(what & HOOK_KIND_MASK) - HOOK_FIRST_FUNCTION];
	return (struct input){ INPUT_ENTRY, time, place_of(what), .binary = callee->binary,
			       .call = { callee->function, record->return_address } };
}

static __attribute__((noinline, cold)) void capture_call(const struct decoder *decoder,
							 const struct track *track,
							 const struct hook_record *record,
							 uint64_t what, uint64_t time)
{
	struct input input = call_input(decoder, record, what, time);

	capture_input(decoder->tasks->binaries->capture, track, &input);
}

/* Whether a return from the top frame only ends that and its tail callers. */
static bool is_plain_return(const struct stack *stack, const struct frame *top)
{
	if (top->tail_callers > PLAIN_TAIL_CALLERS ||
	    top - top->tail_callers == stack->frames.items)
		return false;
	for (const struct frame *frame = top - top->tail_callers - 1; frame <= top; frame++)
		if (frame->needs_slow_path)
			return false;
	return true;
}

/* Whether the frame behind `top` lies just inside that, or has been jumped to from there. */
static bool is_plain_entry(const struct track *track, const struct frame *top)
{
	if (top[1].cfa != top->cfa)
		return top->cfa - top[1].cfa <= PLAIN_DESCENT;
	return !top->needs_slow_path && !track->estimates &&
	       top->tail_callers < PLAIN_TAIL_CALLERS &&
	       top->function < top->binary->module->own_count && calls_is_tail_call(top, top + 1);
}

/*
 * The inner loop: does in place what the rebuilder would do for plain calls and returns, at a
 * fraction of the cost. Returns at the first record that is not one.
 */
static const struct hook_record *take_plain(const struct decoder *decoder, struct track *track,
					    const struct hook_record *record,
					    const struct hook_record *end, uint64_t horizon)
{
	const bool captures = decoder->tasks->binaries->capture;
	const struct memory_range signal_stack = track->declared_signal_stack;
	struct stack *stack = track->stack;
	const struct event_sink sink = track->sink;
	const struct cycles cycles = decoder->cycles;
	struct event event = { track->time, track->overhead };
	struct frame *top;

	vec_reserve(&stack->frames, stack->frames.count + RECORDS_A_BLOCK);
	for (top = vec_last(&stack->frames); record < end; record++) {
		uint64_t what = hook_record_what(record), cfa = place_of(what) + RETURN_SLOT;
		uint64_t time = cycles_to_time(&cycles, record->data);
		uint32_t kind = what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;

		if (time >= horizon)
			break;
		if (kind == HOOK_RETURN && cfa < top->cfa && top->cfa - cfa < PLAIN_DESCENT)
			continue;
		if (kind == HOOK_RETURN) {
			if (cfa != top->cfa || !is_plain_return(stack, top))
				break;
			event.kind = EVENT_EXIT;
			event.time = MAX(time, event.time);
			for (; top->tail_callers; top--) {
				event.function = top->shown;
				sink.put(sink.context, &event);
			}
			event.function = top->shown;
			top--;
		} else {
			const struct callee *callee = number < decoder->callees.count ?
							      &decoder->callees.items[number] :
							      NULL;

			if (!callee || !callee->plain ||
			    cfa - signal_stack.start < signal_stack.size)
				break;
			top[1] = (struct frame){ cfa,
						 record->return_address,
						 callee->binary,
						 callee->function,
						 number,
						 cfa == top->cfa ? top->tail_callers + 1 : 0 };
			if (!is_plain_entry(track, top))
				break;
			top++;
			event.kind = EVENT_ENTRY;
			event.time = MAX(time, event.time);
			event.function = number;
		}
		if (captures)
			capture_call(decoder, track, record, what, time);
		stack->sp = cfa - RETURN_SLOT;
		sink.put(sink.context, &event);
	}
	stack->frames.count = top + 1 - stack->frames.items;
	track->time = event.time;
	return record;
}

static const char *name_of_code(const struct process *process, uint64_t address)
{
	vec_each(area, &process->space.areas)
		vec_each(code, &area->binary->patches.code)
			if (address - area->bias - code->start < code->size)
				return area->binary->module->name;
	return "a library";
}

void hook_records_mark_gap(struct decoder *decoder, struct task *task, uint64_t cause,
			   uint64_t address)
{
	static const char *const reasons[GAP_CAUSES] = {
		[GAP_LIBRARIES_UNANSWERED] = "libraries changed while uktrace was not answering",
		[GAP_CODE_REPLACED] = "the program remapped code that could not be patched again",
		[GAP_CODE_DROPPED] = "the program dropped or remapped patched code before this",
		[GAP_LATE_START] = "constructors may have run before the runtime started",
	};
	char *reason;

	if (cause >= GAP_CAUSES ||
	    (cause == GAP_CODE_DROPPED && hooked_task(task)->has_lost_patches))
		return;
	hooked_task(task)->has_lost_patches |=
		cause == GAP_CODE_REPLACED || cause == GAP_CODE_DROPPED;
	reason = address ? text_format("%s, in %s", reasons[cause],
				       name_of_code(task->process, address)) :
			   text_copy(reasons[cause]);
	tasks_mark_gap(decoder->tasks, task, reason);
	free(reason);
}

void hook_records_mark_loss(struct decoder *decoder, struct task *task, struct record_loss loss)
{
	uint64_t highest =
		loss.highest == UINT64_MAX ? UINT64_MAX : ((loss.highest + 1) << PLACE_SHIFT) + 1;

	if (!loss.count)
		return;
	loss.count = MIN(loss.count, MOST_LOST);
	decoder->tasks->lost += loss.count;
	if (loss.highest == UINT64_MAX)
		python_frames_abandon(task, 0);
	task_input(task, INPUT_LOSS, .sp = loss.highest ? highest : 0, .value = loss.count);
}

static void abandon(const struct decoder *decoder, struct task *task, uint64_t time,
		    const char *reason)
{
	task_input(task, INPUT_ABANDON, time);
	task->python.count = 0;
	tasks_mark_gap(decoder->tasks, task, reason);
}

/* Takes the records that say where a task is. */
static void take_position(const struct decoder *decoder, struct task *task,
			  const struct hook_record *record, uint64_t time, uint64_t data)
{
	uint64_t what = record->what;
	uint32_t kind = what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;
	const struct frame *top = track_top(&task->track);
	struct input input;

	if (kind == HOOK_LANDING || kind == HOOK_SWITCH)
		input = (struct input){ kind == HOOK_LANDING ? INPUT_LANDING : INPUT_SWITCH, time,
					place_of(what) };
	else if (kind == HOOK_ENTER || kind == HOOK_LEAVE)
		input = (struct input){ kind == HOOK_ENTER ? INPUT_INNER_ENTRY : INPUT_INNER_EXIT,
					time, place_of(what), data };
	else if (kind == HOOK_DIVERTED || kind == HOOK_VANISHED)
		input = (struct input){ INPUT_JUMP, .sp = place_of(what),
					.value = kind == HOOK_VANISHED,
					.call.return_address = record->return_address };
	else if (kind == HOOK_RETURN ||
		 (number < decoder->callees.count && decoder->callees.items[number].binary) ||
		 /* An untraced handler may have run on a stack that no record has told of. */
		 (kind == HOOK_HANDLED && top && top->cfa == place_of(what) + RETURN_SLOT))
		input = call_input(decoder, record, what, time);
	else
		return;
	task_take(task, &input);
}

static void take_record(struct decoder *decoder, struct task *task,
			const struct hook_record *record, uint64_t time, uint64_t data)
{
	uint64_t payload = record->what >> HOOK_KIND_BITS;
	struct hooked_task *own = hooked_task(task);

	own->exec = EXEC_NONE;
	switch (record->what & HOOK_KIND_MASK) {
	case HOOK_FORK:
		task_input(task, INPUT_TIME, time);
		decoder->on_fork(decoder, task, payload / 2, payload % 2);
		break;
	case HOOK_EXEC:
		task_input(task, INPUT_TIME, time);
		own->exec = payload <= EXEC_UNANSWERED ? payload : EXEC_NONE;
		break;
	case HOOK_SIGNAL_STACK:
		task_input(task, INPUT_SIGNAL_STACK, .sp = payload << PLACE_SHIFT, .value = data);
		break;
	case HOOK_CLOCK_LOST:
		abandon(decoder, task, time,
			"the process gave up the cycle counter, so its trace ends here");
		break;
	case HOOK_GAP:
		task_input(task, INPUT_TIME, time);
		hook_records_mark_gap(decoder, task, payload, data);
		break;
	case HOOK_SIGNAL:
		tasks_obey_signal(decoder->tasks, (int)(payload % SIGNAL_LIMIT), time);
		break;
	case HOOK_READING:
		task_input(task, INPUT_READING, .sp = place_of(record->what),
			   .value = record->return_address, .data = &data, sizeof(data));
		break;
	case HOOK_PYTHON:
		python_take(decoder->python, task, &own->python, record, time, data);
		break;
	case HOOK_STEP_VALUE:
		own->step_value = data;
		break;
	case HOOK_STEP:
		task_input(task, INPUT_UNWIND_STEP, time, place_of(record->what),
			   arch_strip_signature(data), own->step_value,
			   .step = record->return_address);
		break;
	default:
		take_position(decoder, task, record, time, data);
	}
}

/* The inner loop of a Python program. The last record of a block has no data behind it. */
static const struct hook_record *take_python(const struct decoder *decoder, struct task *task,
					     const struct hook_record *record,
					     const struct hook_record *end, uint64_t horizon)
{
	for (; record + 1 < end && (hook_record_what(record) & HOOK_KIND_MASK) == HOOK_PYTHON;
	     record++) {
		uint64_t time = cycles_to_time(&decoder->cycles, record->data);

		if (time >= horizon)
			break;
		python_take(decoder->python, task, &hooked_task(task)->python, record, time,
			    record[1].data);
	}
	return record;
}

const struct hook_record *hook_records_take(struct decoder *decoder, struct task *task,
					    const struct hook_record *record,
					    const struct hook_record *end, uint64_t time,
					    uint64_t horizon)
{
	if (task->track.stack->frames.count + task->python.count >= DEEPEST_STACK)
		abandon(decoder, task, 0, "more than 16 million calls were open at once");
	take_record(decoder, task, record, time, record + 1 < end ? record[1].data : 0);
	record++;
	if (hooked_task(task)->exec)
		return record;
	if (decoder->python)
		record = take_python(decoder, task, record, end, horizon);
	return allows_fast_path(&task->track) ?
		       take_plain(decoder, &task->track, record, end, horizon) :
		       record;
}
