#include "user/record/engines/mcount/hook_records.h"

#include <sys/param.h>

#include "arch/unwinding.h"
#include "user/base/text.h"
#include "user/record/frames/calls.h"
#include "user/record/frames/stacks.h"
#include "user/record/frames/unwinds.h"
#include "user/record/sources/python/python_frames.h"

/* A call that goes deeper than this at once may be on another stack. */
#define PLAIN_DESCENT (1 << 20)

/* Bounds on what records that are not the runtime's can cost. */
#define DEEPEST_STACK (1 << 24)
#define DEEPEST_SEARCH 4096
#define MOST_PENDING_READINGS 1024
#define MOST_READING_BYTES (1 << 16)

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
	for (size_t i = 0; i < decoder->callees.count; i++) {
		struct callee *callee = &decoder->callees.items[i];

		callee->plain =
			callee->plain && callee->function < callee->binary->module->own_count;
	}
}

/* It is the word below a stack pointer. */
static uint64_t place_of(uint64_t what)
{
	return (((what >> HOOK_KIND_BITS) + 1) << PLACE_SHIFT) - RETURN_SLOT;
}

/* Whether calls and returns on the stack in use need no thought. */
static bool is_calm(const struct stream *stream)
{
	const struct task *task = stream->task;
	const struct frame *top = task_top(task);

	return top && !task->switching && !task->holding && !task->readings.pending.count &&
	       !task->thread_group->fibers.count && !task->signal_stack.size &&
	       !task->kernel_frames.count && !frame_plan(top)->switches_stacks;
}

/* The inner loop. Returns at the first record that is not a plain call or return. */
static const struct hook_record *take_plain(const struct decoder *decoder, struct stream *stream,
					    const struct hook_record *record,
					    const struct hook_record *end, uint64_t horizon)
{
	struct task *task = stream->task;
	struct stack *stack = task->stack;
	const struct event_sink sink = task->sink;
	const struct cycles cycles = decoder->cycles;
	struct event event = { task->time, task->overhead };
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
		if (kind == HOOK_RETURN && cfa == top->cfa && !top->tail_callers &&
		    top > stack->frames.items && !top->watchful && !top[-1].watchful) {
			event.kind = EVENT_EXIT;
			event.function = top->shown;
			top--;
		} else if (number < decoder->callees.count &&
			   decoder->callees.items[number].plain &&
			   top->cfa - cfa - 1 < PLAIN_DESCENT &&
			   cfa - stream->signal_stack >= stream->signal_stack_size) {
			const struct callee *callee = &decoder->callees.items[number];

			*++top = (struct frame){ cfa, record->return_address, callee->binary,
						 callee->function, number };
			event.kind = EVENT_ENTRY;
			event.function = number;
		} else {
			break;
		}
		event.time = time > event.time ? time : event.time;
		stack->sp = cfa - RETURN_SLOT;
		sink.put(sink.context, &event);
	}
	stack->frames.count = top + 1 - stack->frames.items;
	task->time = event.time;
	return record;
}

static void enter_signal_stack(struct stream *stream, uint64_t sp)
{
	struct task *task = stream->task;

	if (task->signal_stack.size || sp - stream->signal_stack >= stream->signal_stack_size)
		return;
	task->signal_stack.start = stream->signal_stack;
	task->signal_stack.size = stream->signal_stack_size;
	task->signal_stack.floor = task->stack->frames.count;
}

static const struct callee *callee_at(const struct decoder *decoder, const struct task *task,
				      uint64_t address)
{
	const struct mapping *mapping = process_mapping(task->process, address);
	const struct binary *binary = mapping ? mapping->binary : NULL;
	uint32_t function = binary && binary->plan ?
				    module_function_at(binary->module, address - mapping->bias) :
				    NO_FUNCTION;

	if (function == NO_FUNCTION || !binary->plan->functions[function].selected ||
	    !binary->plan->functions[function].reports_itself)
		return NULL;
	return &decoder->callees.items[binary->first_function + function];
}

/* -finstrument-functions also reports inlined functions, so its frames are ended by name. */
static void take_pair(const struct decoder *decoder, struct task *task,
		      struct stack_observation *observation, uint32_t kind, uint64_t address)
{
	const struct callee *callee = callee_at(decoder, task, address);
	size_t count = task->stack->frames.count, least = count - MIN(count, DEEPEST_SEARCH);

	if (callee && kind == HOOK_ENTER) {
		observation->entered = callee->binary;
		stacks_follow(task, observation);
		task_close_ended(task, observation);
		calls_open_inside(task, callee->binary, callee->function, observation->limit);
		return;
	}
	while (callee && count > least &&
	       (task->stack->frames.items[count - 1].binary != callee->binary ||
		task->stack->frames.items[count - 1].function != callee->function))
		count--;
	if (!callee || count == least)
		return;
	task_close_to(task, count, EXIT_UNOBSERVED);
	task_advance(task, observation->time);
	task_close_to(task, count - 1, EXIT_RETURNED);
}

static void include_bare_returns(const struct task *task, struct stack_observation *observation)
{
	const struct frame *frames = task->stack->frames.items;

	for (size_t i = task->stack->frames.count;
	     i-- > 1 && frames[i].cfa <= observation->returning;)
		if (frames[i].cfa == observation->returning &&
		    frame_ends_caller(&frames[i], &frames[i - 1]))
			observation->limit = observation->returning = frames[i - 1].cfa;
}

static void take_position(const struct decoder *decoder, struct stream *stream,
			  const struct hook_record *record, uint64_t time, uint64_t data)
{
	uint32_t kind = record->what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;
	uint64_t slot = place_of(record->what);
	struct stack_observation observation = { time, slot, slot + RETURN_SLOT,
						 .function = NO_FUNCTION };
	struct task *task = stream->task;

	if (number < decoder->callees.count && !decoder->callees.items[number].binary)
		return;
	if (number < decoder->callees.count || kind == HOOK_ENTER)
		enter_signal_stack(stream, slot);
	if (number < decoder->callees.count) {
		calls_enter(task, decoder->callees.items[number].binary,
			    decoder->callees.items[number].function, &observation,
			    record->return_address);
	} else if (kind == HOOK_ENTER || kind == HOOK_LEAVE) {
		take_pair(decoder, task, &observation, kind, data);
	} else {
		observation.returning = kind == HOOK_RETURN ? observation.limit : 0;
		observation.landing = kind == HOOK_LANDING;
		observation.limit -= kind == HOOK_SWITCH; /* which may be reached by a tail call */
		stacks_follow(task, &observation);
		include_bare_returns(task, &observation);
		task_close_ended(task, &observation);
	}
	task->switching = kind == HOOK_SWITCH;
	stacks_settle(task, slot);
	readings_drop(&task->readings, slot);
}

/* It concerns the frame that jumps, and those that have jumped to it. */
static void take_departure(struct task *task, const struct hook_record *record)
{
	struct frame *top = task_top(task);

	if (!top || top->cfa != place_of(record->what) + RETURN_SLOT)
		return;
	for (struct frame *frame = top - top->tail_callers; frame <= top; frame++) {
		frame->return_address = record->return_address;
		frame->has_vanished = (record->what & HOOK_KIND_MASK) == HOOK_VANISHED;
	}
}

static const char *name_of_code(const struct process *process, uint64_t address)
{
	vec_each(area, &process->areas)
		vec_each(code, &area->binary->patches.code)
			if (address - area->bias - code->start < code->size)
				return area->binary->module->name;
	return "a library";
}

void hook_records_mark_gap(struct decoder *decoder, struct stream *stream, uint64_t cause,
			   uint64_t address)
{
	static const char *const reasons[GAP_CAUSES] = {
		[GAP_LIBRARIES_UNANSWERED] = "libraries changed while uktrace was not answering",
		[GAP_CODE_REPLACED] = "the program remapped code that could not be patched again",
		[GAP_CODE_DROPPED] = "the program dropped or remapped patched code before this",
		[GAP_LATE_START] = "constructors may have run before the runtime started",
	};
	char *reason;

	if (cause >= GAP_CAUSES || (cause == GAP_CODE_DROPPED && stream->has_lost_patches))
		return;
	stream->has_lost_patches |= cause == GAP_CODE_REPLACED || cause == GAP_CODE_DROPPED;
	reason = address ? text_format("%s, in %s", reasons[cause],
				       name_of_code(stream->task->process, address)) :
			   text_copy(reasons[cause]);
	tasks_mark_gap(decoder->tasks, stream->task, reason);
	free(reason);
}

/* An untraced handler may have run on a stack that no record has told of. */
static void take_handled(const struct decoder *decoder, struct stream *stream,
			 struct hook_record record, uint64_t time)
{
	const struct frame *top = task_top(stream->task);

	record.what = (record.what & ~(uint64_t)HOOK_KIND_MASK) | HOOK_RETURN;
	if (top && top->cfa == place_of(record.what) + RETURN_SLOT)
		take_position(decoder, stream, &record, time, 0);
}

static void take_reading(struct readings *readings, const struct hook_record *record, uint64_t data)
{
	byte_vec *bytes;

	if (readings->pending.count > MOST_PENDING_READINGS)
		readings_drop(readings, UINT64_MAX);
	bytes = readings_for(readings, place_of(record->what), record->return_address);
	if (bytes->count < MOST_READING_BYTES)
		bytes_put_fixed(bytes, data, sizeof(data));
}

static void limit_depth(const struct decoder *decoder, struct task *task)
{
	if (task->stack->frames.count + task->python.frames.count < DEEPEST_STACK)
		return;
	python_frames_abandon(task, 0);
	task->signal_stack.size = 0;
	task_close_to(task, 0, EXIT_UNOBSERVED);
	stacks_settle(task, task->stack->sp);
	tasks_mark_gap(decoder->tasks, task, "more than 16 million calls were open at once");
}

static void take_record(struct decoder *decoder, struct stream *stream,
			const struct hook_record *record, uint64_t time)
{
	uint64_t payload = record->what >> HOOK_KIND_BITS;
	uint64_t data = stream->at + 1 < RECORDS_A_BLOCK ? record[1].data : 0;

	switch (record->what & HOOK_KIND_MASK) {
	case HOOK_FORK:
		task_advance(stream->task, time);
		decoder->on_fork(decoder, stream->task, payload / 2, payload % 2);
		break;
	case HOOK_HANDLED:
		take_handled(decoder, stream, *record, time);
		break;
	case HOOK_EXEC:
		task_advance(stream->task, time);
		stream->exec = payload <= EXEC_UNANSWERED ? payload : EXEC_NONE;
		return;
	case HOOK_SIGNAL_STACK:
		stream->signal_stack = payload << PLACE_SHIFT;
		stream->signal_stack_size = data;
		break;
	case HOOK_FAREWELL:
		task_advance(stream->task, time);
		task_close_to(stream->task, 0, EXIT_UNOBSERVED);
		stacks_settle(stream->task, stream->task->stack->sp);
		tasks_mark_gap(decoder->tasks, stream->task,
			       "the process gave up the cycle counter, so its trace ends here");
		break;
	case HOOK_GAP:
		task_advance(stream->task, time);
		hook_records_mark_gap(decoder, stream, payload, data);
		break;
	case HOOK_SIGNAL:
		tasks_obey_signal(decoder->tasks, (int)(payload % SIGNAL_LIMIT), time);
		break;
	case HOOK_READING:
		take_reading(&stream->task->readings, record, data);
		break;
	case HOOK_DIVERTED:
	case HOOK_VANISHED:
		take_departure(stream->task, record);
		break;
	case HOOK_PYTHON:
		python_take(decoder->python, stream->task, record, time, data);
		break;
	case HOOK_STEP_VALUE:
		stream->task->step_value = data;
		break;
	case HOOK_STEP:
		unwinds_take(stream->task, &(struct unwind_step){ record->return_address,
								  stream->task->step_value, time,
								  place_of(record->what),
								  arch_strip_signature(data) });
		break;
	case HOOK_DATA:
	case HOOK_NOTHING:
		break;
	default:
		take_position(decoder, stream, record, time, data);
	}
	stream->exec = EXEC_NONE;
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
		python_take(decoder->python, task, record, time, record[1].data);
	}
	return record;
}

const struct hook_record *hook_records_take(struct decoder *decoder, struct stream *stream,
					    const struct hook_record *record, uint64_t time,
					    uint64_t horizon)
{
	const struct hook_record *end = record - stream->at + RECORDS_A_BLOCK;

	limit_depth(decoder, stream->task);
	take_record(decoder, stream, record++, time);
	if (decoder->python && !stream->exec)
		record = take_python(decoder, stream->task, record, end, horizon);
	if (is_calm(stream) && !stream->exec)
		record = take_plain(decoder, stream, record, end, horizon);
	return record;
}
