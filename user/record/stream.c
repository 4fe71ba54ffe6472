#include "user/record/stream.h"

#include "arch/unwinding.h"
#include "user/base/clock.h"
#include "user/record/calls.h"
#include "user/record/stacks.h"
#include "user/record/unwinds.h"

#define RECORDS_A_BLOCK ((BLOCK_BYTES - BLOCK_HEADER) / sizeof(struct hook_record))
#define MOST_SPOILT 64
#define BLOCKS_A_TURN 64

/* A signal handler that interrupts a hook mostly returns to it soon. */
#define LONGEST_INTERRUPTION (100 * MILLISECOND)

/* At most, between a time from the cycle counter and one from the kernel. */
#define CLOCKS_DIFFER (2 * MICROSECOND)

/* A call that goes deeper than this at once may be on another stack. */
#define PLAIN_DESCENT (1 << 20)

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
					   !function->arguments && !function->gauges &&
					   !function->result });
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

static struct hook_record *records_of(const struct decoder *decoder, const struct stream *stream)
{
	return (struct hook_record *)((char *)pool_block(&decoder->pool, stream->block) +
				      BLOCK_HEADER);
}

static uint64_t what_of(const struct hook_record *record)
{
	return __atomic_load_n(&record->what, __ATOMIC_ACQUIRE);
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
	       !task->family->fibers.count && !task->signal_stack.size &&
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
		uint64_t what = what_of(record), cfa = place_of(what) + RETURN_SLOT;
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
static void take_pair(const struct decoder *decoder, struct task *task, struct sighting *sighting,
		      uint32_t kind, uint64_t address)
{
	const struct callee *callee = callee_at(decoder, task, address);
	size_t count = task->stack->frames.count;

	if (callee && kind == HOOK_ENTER) {
		sighting->entered = callee->binary;
		stacks_follow(task, sighting);
		task_close_ended(task, sighting);
		calls_open_inside(task, callee->binary, callee->function, sighting->limit);
		return;
	}
	while (callee && count &&
	       (task->stack->frames.items[count - 1].binary != callee->binary ||
		task->stack->frames.items[count - 1].function != callee->function))
		count--;
	if (!callee || !count)
		return;
	task_close_to(task, count, EXIT_UNOBSERVED);
	task_advance(task, sighting->time);
	task_close_to(task, count - 1, EXIT_RETURNED);
}

static void include_bare_returns(const struct task *task, struct sighting *sighting)
{
	const struct frame *frames = task->stack->frames.items;

	for (size_t i = task->stack->frames.count; i-- > 1 && frames[i].cfa <= sighting->returning;)
		if (frames[i].cfa == sighting->returning &&
		    frame_ends_caller(&frames[i], &frames[i - 1]))
			sighting->limit = sighting->returning = frames[i - 1].cfa;
}

static void take_position(const struct decoder *decoder, struct stream *stream,
			  const struct hook_record *record, uint64_t time, uint64_t data)
{
	uint32_t kind = record->what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;
	uint64_t slot = place_of(record->what);
	struct sighting sighting = { time, slot, slot + RETURN_SLOT, .function = NO_FUNCTION };
	struct task *task = stream->task;

	if (number < decoder->callees.count && !decoder->callees.items[number].binary)
		return;
	if (number < decoder->callees.count || kind == HOOK_ENTER)
		enter_signal_stack(stream, slot);
	if (number < decoder->callees.count) {
		calls_enter(task, decoder->callees.items[number].binary,
			    decoder->callees.items[number].function, &sighting,
			    record->return_address);
	} else if (kind == HOOK_ENTER || kind == HOOK_LEAVE) {
		take_pair(decoder, task, &sighting, kind, data);
	} else {
		sighting.returning = kind == HOOK_RETURN ? sighting.limit : 0;
		sighting.landing = kind == HOOK_LANDING;
		sighting.limit -= kind == HOOK_SWITCH; /* which may be reached by a tail call */
		stacks_follow(task, &sighting);
		include_bare_returns(task, &sighting);
		task_close_ended(task, &sighting);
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
	case HOOK_EXEC:
		task_advance(stream->task, time);
		stream->exec = payload ? EXEC_FOLLOWED : EXEC_UNFOLLOWED;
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
	case HOOK_SIGNAL:
		tasks_obey_signal(decoder->tasks, (int)(payload % SIGNAL_LIMIT), time);
		break;
	case HOOK_READING:
		bytes_put_fixed(readings_for(&stream->task->readings, place_of(record->what),
					     record->return_address),
				data, sizeof(data));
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

void stream_notify(struct stream *stream, const struct task_notice *notice)
{
	notice_vec *notices = &stream->notices;
	size_t at = notices->count;

	if (notice->event.time < stream->start)
		return;
	vec_push(notices, *notice);
	for (; at > stream->next_notice && notices->items[at - 1].event.time > notice->event.time;
	     at--)
		notices->items[at] = notices->items[at - 1];
	notices->items[at] = *notice;
	event_keep_values(&notices->items[at].event);
}

/*
 * The records that are stamped before this go first. The two clocks agree only so well, but no
 * record is written during a visit to the kernel, so one that seems to be goes to its nearer end.
 */
static uint64_t due_time(const struct stream *stream, const struct task_notice *notice)
{
	uint64_t time = notice->event.time, margin = CLOCKS_DIFFER;

	if (stream->task->kernel_frames.count)
		return time - margin;
	if (notice->kind != NOTICE_OUTER_FRAME)
		return time;
	if (notice < vec_last(&stream->notices) && notice[1].event.time - time < 2 * margin)
		margin = (notice[1].event.time - time) / 2;
	return time + margin;
}

/* Returns when the next one is due. */
static uint64_t take_notices(struct stream *stream, uint64_t until)
{
	for (; stream->next_notice < stream->notices.count; stream->next_notice++) {
		const struct task_notice *notice = &stream->notices.items[stream->next_notice];
		uint64_t due = due_time(stream, notice);

		if (due > until)
			return due;
		notice_apply(notice, stream->task);
	}
	return UINT64_MAX;
}

static void note_loss(struct decoder *decoder, struct stream *stream, uint64_t records)
{
	decoder->tasks->lost += records;
	if (!records)
		return;
	readings_drop(&stream->task->readings, UINT64_MAX);
	task_emit(stream->task, (struct event){ .kind = EVENT_LOST, .value = records });
}

static uint32_t next_block(const struct decoder *decoder, const struct stream *stream)
{
	uint32_t next =
		__atomic_load_n(&pool_block(&decoder->pool, stream->block)->next, __ATOMIC_ACQUIRE);

	return pool_lends(next) ? next : 0;
}

/* The time of a record that was written after this one was begun, or 0. */
static uint64_t overtaken_at(const struct decoder *decoder, const struct stream *stream,
			     const struct hook_record *record)
{
	uint32_t next = next_block(decoder, stream);

	for (size_t i = 1; i <= 3 && stream->at + i < RECORDS_A_BLOCK; i++)
		if (what_of(record + i) > HOOK_DATA)
			return cycles_to_time(&decoder->cycles, record[i].data);
	if (!next)
		return 0;
	record = (const void *)((char *)pool_block(&decoder->pool, next) + BLOCK_HEADER);
	return what_of(record) ? cycles_to_time(&decoder->cycles, record->data) : clock_now();
}

/* A record that is empty though a later one is not was interrupted by a signal handler. */
static bool passes_over(struct decoder *decoder, struct stream *stream,
			const struct hook_record *record)
{
	uint64_t overtaken = overtaken_at(decoder, stream, record);

	if (!overtaken || what_of(record))
		return false;
	stream->stuck_since = stream->stuck_since ?: overtaken;
	if (!stream->exited && clock_now() < stream->stuck_since + LONGEST_INTERRUPTION)
		return false;
	note_loss(decoder, stream, 1);
	return stream->spoilt = true;
}

/* Of many interrupted hooks, the oldest has surely been left by a long jump. */
static void keep_spoilt(struct decoder *decoder, struct stream *stream)
{
	index_vec *blocks = &stream->spoilt_blocks;

	if (blocks->count == MOST_SPOILT) {
		pool_free(&decoder->pool, blocks->items[0]);
		memmove(blocks->items, blocks->items + 1, --blocks->count * sizeof(*blocks->items));
	}
	vec_push(blocks, stream->block);
}

/* Mostly the task is about to link its next block, and must be given time for that. */
static uint32_t search_next(const struct decoder *decoder, struct stream *stream)
{
	uint64_t now = clock_now();
	uint32_t next;

	stream->unlinked_since = stream->unlinked_since ?: now;
	if (!stream->exited && now - stream->unlinked_since < LONGEST_INTERRUPTION)
		return 0;
	stream->unlinked_since = now;
	next = pool_find_successor(&decoder->pool, stream->block);
	stream->spoilt |= next != 0; /* the link may still be written */
	return next;
}

static bool turn_block(struct decoder *decoder, struct stream *stream)
{
	uint32_t next = next_block(decoder, stream) ?: search_next(decoder, stream);

	if (!next)
		return false;
	pool_block(&decoder->pool, next)->previous = 0;
	if (stream->spoilt)
		keep_spoilt(decoder, stream);
	else
		pool_free(&decoder->pool, stream->block);
	stream_begin(stream, next);
	note_loss(decoder, stream, pool_block(&decoder->pool, next)->lost);
	return true;
}

void stream_begin(struct stream *stream, uint32_t block)
{
	stream->block = block;
	stream->at = 0;
	stream->spoilt = false;
	stream->unlinked_since = 0;
}

/* The inner loop of a Python program. The last record of a block has no data behind it. */
static const struct hook_record *take_python(const struct decoder *decoder, struct task *task,
					     const struct hook_record *record,
					     const struct hook_record *end, uint64_t horizon)
{
	for (; record + 1 < end && (what_of(record) & HOOK_KIND_MASK) == HOOK_PYTHON; record++) {
		uint64_t time = cycles_to_time(&decoder->cycles, record->data);

		if (time >= horizon)
			break;
		python_take(decoder->python, task, record, time, record[1].data);
	}
	return record;
}

/* Returns false if the block's next record is not there, or not to be taken yet. */
static bool take_some(struct decoder *decoder, struct stream *stream, uint64_t cutoff)
{
	const struct hook_record *first = records_of(decoder, stream), *record = first + stream->at;
	uint64_t time, horizon;

	if (!what_of(record)) {
		if (!passes_over(decoder, stream, record))
			return false;
		stream->at++;
		stream->stuck_since = 0;
		return true;
	}
	time = record->what == HOOK_DATA || record->what == HOOK_NOTHING ?
		       0 :
		       cycles_to_time(&decoder->cycles, record->data);
	if (time >= cutoff && !stream->exited)
		return false;
	horizon = take_notices(stream, time);
	horizon = horizon < cutoff ? horizon : cutoff;
	take_record(decoder, stream, record++, time);
	if (decoder->python && !stream->exec)
		record = take_python(decoder, stream->task, record, first + RECORDS_A_BLOCK,
				     horizon);
	if (is_calm(stream) && !stream->exec)
		record = take_plain(decoder, stream, record, first + RECORDS_A_BLOCK, horizon);
	stream->at = record - first;
	stream->stuck_since = 0;
	return true;
}

size_t stream_drain(struct decoder *decoder, struct stream *stream, uint64_t cutoff)
{
	size_t taken = 0;

	if (!stream->block)
		take_notices(stream, cutoff);
	while (stream->block && taken < BLOCKS_A_TURN * RECORDS_A_BLOCK) {
		size_t before = stream->at;

		if (before == RECORDS_A_BLOCK ? !turn_block(decoder, stream) :
						!take_some(decoder, stream, cutoff)) {
			if (!stream->stuck_since)
				take_notices(stream, cutoff);
			break;
		}
		taken += stream->at > before ? stream->at - before : 0;
	}
	if (stream->next_notice > stream->notices.count / 2) {
		notices_drop(&stream->notices, stream->next_notice);
		stream->next_notice = 0;
	}
	return taken;
}

void stream_exhaust(struct decoder *decoder, struct stream *stream, uint64_t cutoff)
{
	bool exited = stream->exited;

	stream->exited = true;
	while (stream_drain(decoder, stream, cutoff))
		;
	stream->exited = exited;
	if (stream->block)
		pool_free(&decoder->pool, stream->block);
	vec_each(block, &stream->spoilt_blocks)
		pool_free(&decoder->pool, *block);
	vec_free(&stream->spoilt_blocks);
	stream->block = 0;
}
