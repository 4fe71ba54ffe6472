#include "user/record/engines/mcount/plain_records.h"

#include <sys/param.h>

#include "user/record/frames/calls.h"
#include "user/store/plain_runs.h"

/* A call that goes deeper than this at once may be on another stack. */
#define PLAIN_DESCENT (1 << 20)

/* Longer chains of tail calls are left to the rebuilder. */
#define PLAIN_TAIL_CALLERS 64

/* Records lie in the cache of the task's processor, and are fetched so many ahead. */
#define FETCH_AHEAD 48

/* Each frame that ends began in the run, or lies above the floor. */
#define LONGEST_RUN (2 * RECORDS_A_BLOCK + PLAIN_TAIL_CALLERS)

#define PROMISING_RUN 32

struct run {
	struct plain_event events[LONGEST_RUN];
	size_t count;
	uint64_t time; /* of the last */
};

/* Whether the thread is in no state that a call or a return could end. */
static bool allows_fast_path(const struct track *track)
{
	const struct frame *top = track_top(track);

	return top && !track->switching && !track->has_pending_import &&
	       !track->readings.pending.count && !track->space->fibers.count &&
	       !track->signal_stack.size && !track->kernel_frames.count &&
	       !frame_plan(top)->switches_stacks;
}

/* The lowest frame that a plain return may lead to. None from it up needs more. */
static const struct frame *find_floor(const struct stack *stack)
{
	const struct frame *floor = stack->frames.items + stack->frames.count;

	for (size_t left = PLAIN_TAIL_CALLERS; left && floor > stack->frames.items; left--) {
		if (floor[-1].needs_slow_path || floor[-1].tail_callers > PLAIN_TAIL_CALLERS)
			break;
		floor--;
	}
	return floor;
}

/* As calls_is_tail_call(), for the frame behind `top`. */
static inline __attribute__((always_inline)) bool is_plain_tail_call(const struct decoder *decoder,
								     const struct frame *top)
{
	const struct callee *callees = decoder->callees.items;

	return !top->needs_slow_path && top->tail_callers < PLAIN_TAIL_CALLERS &&
	       top->shown < decoder->callees.count && callees[top->shown].has_plain_tail_calls &&
	       top->return_address == top[1].return_address &&
	       (callees[top[1].shown].is_reentered || !same_call(top - top->tail_callers, top + 1));
}

static __attribute__((noinline, cold)) void capture_call(const struct decoder *decoder,
							 const struct track *track,
							 const struct hook_record *record,
							 uint64_t what, uint64_t time)
{
	struct input input = hook_call_input(decoder, record, what, time);

	capture_input(decoder->tasks->binaries->capture, track, &input);
}

static inline __attribute__((always_inline)) const struct hook_record *
decode(const struct decoder *decoder, struct track *track, const struct hook_record *record,
       const struct hook_record *end, struct cycle_span span, struct run *run, bool is_usual)
{
	const struct callee *const callees = decoder->callees.items;
	const uint32_t callee_count = decoder->callees.count;
	const struct memory_range signal_stack = track->declared_signal_stack;
	struct stack *stack = track->stack;
	const struct frame *floor = find_floor(stack);
	struct frame *top = vec_last(&stack->frames);
	struct plain_event *event = run->events;
	uint64_t place = stack->sp + RETURN_SLOT, top_cfa = top->cfa;
	int64_t last = (int64_t)(track->time - span.time);

	for (; record < end; record++) {
		uint64_t what = hook_record_what(record), cfa = hook_place(what) + RETURN_SLOT;
		uint64_t passed = (record->data - span.count) & CYCLE_MASK, descent = top_cfa - cfa;
		int64_t time = MAX((int64_t)(passed * span.scale >> 32), last);
		uint32_t kind = what & HOOK_KIND_MASK, number = kind - HOOK_FIRST_FUNCTION;
		uint32_t delay = time - last;

		__builtin_prefetch(record + FETCH_AHEAD);
		if (passed >= span.length)
			break;
		if (kind == HOOK_RETURN) {
			if (descent - 1 < PLAIN_DESCENT - 1)
				continue;
			if (descent || top - top->tail_callers <= floor)
				break;
			*event++ = (struct plain_event){ top->shown << 1, delay };
			while (top--->tail_callers)
				*event++ = (struct plain_event){ top->shown << 1 };
			top_cfa = top->cfa;
		} else {
			if (number >= callee_count || !callees[number].plain ||
			    descent > PLAIN_DESCENT ||
			    (!is_usual && cfa - signal_stack.start < signal_stack.size))
				break;
			top[1] =
				(struct frame){ cfa, record->return_address, callees[number].binary,
						callees[number].function, number };
			if (!descent) {
				top[1].tail_callers = top->tail_callers + 1;
				if (!is_plain_tail_call(decoder, top))
					break;
			}
			top++;
			top_cfa = cfa;
			*event++ = (struct plain_event){ number << 1 | OPERATION_CALL, delay };
		}
		if (!is_usual && decoder->tasks->binaries->capture)
			capture_call(decoder, track, record, what, span.time + time);
		last = time;
		place = cfa;
	}
	stack->sp = place - RETURN_SLOT;
	stack->frames.count = top + 1 - stack->frames.items;
	run->count = event - run->events;
	run->time = span.time + last;
	return record;
}

static void put_run(struct track *track, const struct run *decoded)
{
	struct plain_run run = { decoded->events, decoded->count, track->time, track->overhead };

	if (track->sink.put_run)
		track->sink.put_run(track->sink.context, &run);
	else
		for (struct event event; plain_run_take(&run, &event);)
			track->sink.put(track->sink.context, &event);
	track->time = decoded->time;
}

/* Whether the run promises to be worth handing the lock over. */
static bool is_long(const struct hook_record *record, const struct hook_record *end)
{
	for (int i = 0; i < PROMISING_RUN; i++) {
		uint32_t kind =
			record + i < end ? hook_record_what(record + i) & HOOK_KIND_MASK : 0;

		if (kind != HOOK_RETURN && kind < HOOK_FIRST_FUNCTION)
			return false;
	}
	return true;
}

const struct hook_record *plain_records_take(const struct decoder *decoder, struct task *task,
					     const struct hook_record *record,
					     const struct hook_record *end, uint64_t horizon)
{
	struct track *track = &task->track;
	struct cycle_span span;
	struct run run;
	bool is_unlocked;

	if (record == end || !hook_record_what(record) || !allows_fast_path(track))
		return record;
	span = cycles_span(&decoder->cycles, record->data, MIN(horizon, track->time + UINT32_MAX));
	vec_reserve(&track->stack->frames, track->stack->frames.count + RECORDS_A_BLOCK);
	is_unlocked = decoder->lock && !decoder->tasks->binaries->capture && is_long(record, end);
	if (is_unlocked)
		pthread_mutex_unlock(decoder->lock);
	if (decoder->tasks->binaries->capture || track->declared_signal_stack.size)
		record = decode(decoder, track, record, end, span, &run, false);
	else
		record = decode(decoder, track, record, end, span, &run, true);
	if (is_unlocked)
		pthread_mutex_lock(decoder->lock);
	put_run(track, &run);
	return record;
}
