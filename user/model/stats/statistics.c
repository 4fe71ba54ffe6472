#include "user/model/stats/statistics.h"

#include <sys/param.h>

#include "user/model/stats/timed_frames.h"
#include "user/model/task_stream.h"
#include "user/store/plain_runs.h"

#define FARTHEST_NAMED_CALLER 64

struct gatherer {
	struct statistics *statistics;
	struct trace *trace;
	bool net, counts_samples;
	uint32_t *rows; /* by function: its row plus one, or 0 if it has not been met */
	timed_stack frames;
	size_t shown_depth;
	struct event outermost;
	struct task_statistics task;
	bool has_exited, is_cut_off; /* the task exited; its events ended with no exit */
	struct wait_clock *clock; /* if the times off the processor are wanted */
	VEC(struct off_cpu) readings; /* of that clock, at the entry of each shown frame */
};

/* Of the innermost frame, which has no row yet. */
static const char *nearest_named_caller(const struct gatherer *gatherer)
{
	const timed_stack *frames = &gatherer->frames;

	for (size_t up = 1; up < MIN(frames->count, FARTHEST_NAMED_CALLER); up++) {
		const struct timed_frame *frame = vec_last(frames) - up;
		const char *name = frame->hidden ?
					   NULL :
					   gatherer->statistics->functions.items[frame->owner].name;

		if (name && *name != '[' && !symbol_is_unnamed(name))
			return name;
	}
	return NULL;
}

static __attribute__((noinline)) void find_row(struct gatherer *gatherer, uint32_t function)
{
	struct statistics *statistics = gatherer->statistics;
	const struct function_name *name = function_names_get(&gatherer->trace->names, function);

	if (!gatherer->rows[name->first]) {
		vec_push(&statistics->functions,
			 { name->text, function,
			   symbol_is_unnamed(name->text) ? nearest_named_caller(gatherer) : NULL });
		gatherer->rows[name->first] = statistics->functions.count;
	}
	gatherer->rows[function] = gatherer->rows[name->first];
}

static void enter(struct gatherer *gatherer, const struct event *entry)
{
	struct timed_frame *frame = frames_enter(&gatherer->frames, entry, gatherer->net);

	if (entry->hidden)
		return;
	if (!gatherer->rows[entry->function])
		find_row(gatherer, entry->function);
	frame->owner = gatherer->rows[entry->function] - 1;
	gatherer->statistics->functions.items[frame->owner].open_frames++;
	if (!gatherer->shown_depth++) {
		gatherer->outermost = *entry;
		gatherer->task.first = gatherer->task.first ?: frame->start;
	}
}

static inline void add_whole_call(struct time_summary *summary, uint64_t time, bool is_first,
				  bool wants_spread)
{
	summary->least = is_first || time < summary->least ? time : summary->least;
	summary->most = time > summary->most ? time : summary->most;
	if (!wants_spread)
		return;
	if (is_first)
		summary->spread = allocate(struct distribution);
	distribution_add(summary->spread, time);
}

static inline void account(struct gatherer *gatherer, struct function_statistics *row,
			   const struct timed_frame *frame, uint64_t total, enum exit_manner manner)
{
	uint64_t self = total - frame->in_callees;
	bool wants_spread = gatherer->statistics->wants_spread;

	row->frames++;
	row->self.sum += self;
	row->total.sum += row->open_frames ? 0 : total;
	gatherer->task.in_functions += self;
	if (!entry_is_timed(frame->manner) || (row->open_frames && gatherer->counts_samples))
		return;
	row->total.sum_of_calls += total;
	row->self.sum_of_calls += self;
	if (frame->manner == ENTRY_RESUMED)
		return;
	row->calls++;
	gatherer->task.calls++;
	if (manner == EXIT_SUSPENDED)
		return;
	gatherer->statistics->cut_off += gatherer->is_cut_off;
	/* A lower bound can show that a call was the longest, but not that it was the shortest. */
	if (gatherer->is_cut_off && row->whole_calls && total < row->total.most)
		return;
	add_whole_call(&row->total, total, !row->whole_calls, wants_spread);
	add_whole_call(&row->self, self, !row->whole_calls, wants_spread);
	row->whole_calls++;
}

static inline void leave(struct gatherer *gatherer, const struct event *exit)
{
	struct statistics *statistics = gatherer->statistics;
	uint64_t total;
	const struct timed_frame *frame =
		frames_leave(&gatherer->frames, exit, gatherer->net, &total);
	struct function_statistics *row;

	if (frame->hidden)
		return;
	row = &statistics->functions.items[frame->owner];
	row->open_frames--;
	if (!frame_is_unshown(frame, exit))
		account(gatherer, row, frame, total, exit->manner);
	statistics->unobserved_ends += exit->manner == EXIT_UNOBSERVED;
	if (!--gatherer->shown_depth) {
		statistics->time += exit->time - gatherer->outermost.time;
		statistics->overhead += exit->overhead - gatherer->outermost.overhead;
		gatherer->task.last = frame->start + total;
	}
}

static __attribute__((flatten)) void put_event(void *context, const struct event *event)
{
	if (event->kind == EVENT_ENTRY)
		enter(context, event);
	else if (event->kind == EVENT_EXIT)
		leave(context, event);
	else if (event->kind == EVENT_TASK_EXIT)
		((struct gatherer *)context)->has_exited = true;
}

/* What account() does for a call that was seen whole, of a function that has had one before. */
static inline void account_plainly(struct function_statistics *row, uint64_t total, uint64_t self)
{
	row->frames++;
	row->calls++;
	row->whole_calls++;
	row->total.sum += --row->open_frames ? 0 : total;
	row->total.sum_of_calls += total;
	row->self.sum += self;
	row->self.sum_of_calls += self;
	if (total - row->total.least > row->total.most - row->total.least)
		add_whole_call(&row->total, total, false, false);
	if (self - row->self.least > row->self.most - row->self.least)
		add_whole_call(&row->self, self, false, false);
}

/* The fast path of enter() and leave(), inside an outermost frame. Stops at what needs more. */
static void take_plain(struct gatherer *gatherer, struct plain_run *run)
{
	const struct plain_event *event = run->events, *end = event + run->count;
	struct timed_frame *bottom = gatherer->frames.items, *top = vec_last(&gatherer->frames);
	struct function_statistics *rows = gatherer->statistics->functions.items;
	const uint32_t *owners = gatherer->rows;
	uint64_t time = run->time, in_functions = 0, calls = 0;

	for (; event < end; event++) {
		uint64_t now = time + event->delay, total = now - top->start;

		if (plain_is_call(event)) {
			uint32_t row = owners[event->operation >> 1];

			if (!row)
				break;
			*++top = (struct timed_frame){ now, .owner = row - 1 };
			rows[row - 1].open_frames++;
		} else {
			if (top == bottom || top->manner || !rows[top->owner].whole_calls)
				break;
			account_plainly(&rows[top->owner], total, total - top->in_callees);
			in_functions += total - top->in_callees;
			calls++;
			(--top)->in_callees += total;
		}
		time = now;
	}
	gatherer->shown_depth = gatherer->frames.count = top + 1 - bottom;
	gatherer->task.in_functions += in_functions;
	gatherer->task.calls += calls;
	*run = (struct plain_run){ event, end - event, time, run->overhead };
}

/* No event is hidden, since a filter never sends runs. */
static void put_run(void *context, const struct plain_run *whole)
{
	struct gatherer *gatherer = context;
	bool is_usual = !gatherer->statistics->wants_spread && !gatherer->counts_samples;

	vec_reserve(&gatherer->frames, gatherer->frames.count + whole->count);
	for (struct plain_run run = *whole; run.count;) {
		struct event event;

		if (is_usual && gatherer->frames.count)
			take_plain(gatherer, &run);
		if (plain_run_take(&run, &event))
			put_event(gatherer, &event);
	}
}

static void leave_with_off_cpu(struct gatherer *gatherer, const struct event *exit)
{
	const struct timed_frame *frame = vec_last(&gatherer->frames);
	struct function_statistics *row = &gatherer->statistics->functions.items[frame->owner];
	uint64_t total = event_clock(exit, gatherer->net) - frame->start;
	struct off_cpu off = wait_clock_since(gatherer->clock,
					      gatherer->readings.items[--gatherer->readings.count],
					      exit->time, total);

	leave(gatherer, exit);
	if (frame_is_unshown(frame, exit))
		return;
	if (!row->open_frames)
		off_cpu_add(&row->off, off);
	if (!gatherer->shown_depth) {
		off_cpu_add(&gatherer->task.off, off);
		gatherer->task.in_outermost += total;
	}
}

static void put_with_off_cpu(void *context, const struct event *event)
{
	struct gatherer *gatherer = context;

	if (event->kind == EVENT_ENTRY && !event->hidden)
		vec_push(&gatherer->readings, wait_clock_read(gatherer->clock, event->time));
	if (event->kind == EVENT_EXIT && !vec_last(&gatherer->frames)->hidden)
		leave_with_off_cpu(gatherer, event);
	else
		put_event(gatherer, event);
}

static uint64_t time_in(const struct gatherer *gatherer, uint32_t function)
{
	uint32_t row = gatherer->rows[function];

	return row ? gatherer->statistics->functions.items[row - 1].self.sum : 0;
}

static void gather_task(struct gatherer *gatherer, uint32_t task)
{
	uint32_t wait = gatherer->trace->first_wait;
	uint64_t waiting = time_in(gatherer, wait), preempted = time_in(gatherer, wait + 1);
	struct event_sink sink = { put_event, gatherer, put_run };
	struct event end;

	gatherer->task = (struct task_statistics){ task };
	gatherer->has_exited = gatherer->is_cut_off = false;
	if (gatherer->statistics->coverage) {
		gatherer->clock =
			wait_clock_begin(gatherer->trace, task, gatherer->statistics->coverage,
					 gatherer->trace->start);
		sink = (struct event_sink){ put_with_off_cpu, gatherer };
	}
	end = task_stream_run(gatherer->trace, task, sink);
	/* Older recordings may lack the exits of tasks. */
	gatherer->is_cut_off = !gatherer->has_exited && trace_has_topics(gatherer->trace);
	while (gatherer->frames.count)
		sink.put(gatherer, &end);
	wait_clock_end(gatherer->clock);
	gatherer->task.waiting = time_in(gatherer, wait) - waiting;
	gatherer->task.preempted = time_in(gatherer, wait + 1) - preempted;
	vec_push(&gatherer->statistics->tasks, gatherer->task);
}

void statistics_gather(struct statistics *statistics, struct trace *trace)
{
	struct gatherer gatherer = {
		.statistics = statistics,
		.trace = trace,
		.net = trace->net,
		.counts_samples = trace->sampled,
		.rows = allocate_array(uint32_t, trace->catalog->functions.count),
	};

	if (statistics->coverage)
		wait_coverage_find(statistics->coverage, trace);
	vec_each(task, &trace->tasks)
		gather_task(&gatherer, *task);
	for (size_t i = statistics->functions.count; i--;)
		if (!statistics->functions.items[i].frames)
			vec_remove(&statistics->functions, &statistics->functions.items[i]);
	vec_free(&gatherer.frames);
	vec_free(&gatherer.readings);
	free(gatherer.rows);
}

unsigned statistics_overhead_percent(const struct statistics *statistics, bool net)
{
	if (net || !statistics->time)
		return 0;
	return (unsigned)(100 * (double)MIN(statistics->overhead, statistics->time) /
			  (double)statistics->time);
}

void statistics_free(struct statistics *statistics)
{
	vec_each(function, &statistics->functions) {
		if (!function->total.spread)
			continue;
		distribution_free(function->total.spread);
		distribution_free(function->self.spread);
		free(function->total.spread);
		free(function->self.spread);
	}
	vec_free(&statistics->functions);
	vec_free(&statistics->tasks);
}
