#include "user/model/statistics.h"

#include "user/model/net_clock.h"

#define NO_ROW UINT32_MAX

struct frame {
	uint64_t start, in_callees;
	uint32_t row; /* NO_ROW if it is hidden */
	uint8_t manner;
};

struct gatherer {
	struct statistics *statistics;
	struct trace *trace;
	uint32_t *rows; /* by function: its row plus one, or 0 if it has not been met */
	struct text_set rows_by_name;
	VEC(struct frame) frames;
	size_t shown_depth;
	struct event outermost;
};

static uint32_t find_row(struct gatherer *gatherer, uint32_t function)
{
	struct statistics *statistics = gatherer->statistics;
	struct function_statistics fresh = {
		.name = function_names_get(&gatherer->trace->names, function)->text,
		.size = gatherer->trace->catalog->functions.items[function].size,
	};
	uint32_t row =
		text_set_add(&gatherer->rows_by_name, fresh.name, statistics->functions.count);

	if (row == statistics->functions.count)
		vec_push(&statistics->functions, fresh);
	return row;
}

static void enter(struct gatherer *gatherer, const struct event *entry)
{
	struct frame frame = { .start = event_clock(entry, gatherer->trace->net),
			       .row = NO_ROW,
			       .manner = entry->manner };

	if (!entry->hidden) {
		if (!gatherer->rows[entry->function])
			gatherer->rows[entry->function] = find_row(gatherer, entry->function) + 1;
		frame.row = gatherer->rows[entry->function] - 1;
		gatherer->statistics->functions.items[frame.row].open_frames++;
		if (!gatherer->shown_depth++)
			gatherer->outermost = *entry;
	}
	vec_push(&gatherer->frames, frame);
}

static void widen_range(struct time_summary *summary, uint64_t time, bool is_first)
{
	if (is_first || time < summary->least)
		summary->least = time;
	if (time > summary->most)
		summary->most = time;
}

static void account(struct function_statistics *row, const struct frame *frame, uint64_t total,
		    enum exit_manner manner)
{
	uint64_t self = total - frame->in_callees;

	row->self.sum += self;
	if (!--row->open_frames)
		row->total.sum += total;
	if (frame->manner == ENTRY_INHERITED)
		return;
	row->total.sum_of_calls += total;
	row->self.sum_of_calls += self;
	if (frame->manner == ENTRY_RESUMED)
		return;
	row->calls++;
	if (manner == EXIT_SUSPENDED)
		return;
	widen_range(&row->total, total, !row->whole_calls);
	widen_range(&row->self, self, !row->whole_calls);
	row->whole_calls++;
}

static void leave(struct gatherer *gatherer, const struct event *exit)
{
	struct statistics *statistics = gatherer->statistics;
	const struct frame *frame = &gatherer->frames.items[--gatherer->frames.count];
	uint64_t total = event_clock(exit, gatherer->trace->net) - frame->start;

	if (gatherer->frames.count)
		vec_last(&gatherer->frames)->in_callees += total;
	if (frame->row == NO_ROW)
		return;
	account(&statistics->functions.items[frame->row], frame, total, exit->manner);
	statistics->unobserved_ends += exit->manner == EXIT_UNOBSERVED;
	if (!--gatherer->shown_depth) {
		statistics->time += exit->time - gatherer->outermost.time;
		statistics->overhead += exit->overhead - gatherer->outermost.overhead;
	}
}

static void put_event(void *context, const struct event *event)
{
	if (event->kind == EVENT_ENTRY)
		enter(context, event);
	else if (event->kind == EVENT_EXIT)
		leave(context, event);
}

static void gather_task(struct gatherer *gatherer, uint32_t task)
{
	struct task_stream *stream =
		trace_begin_task(gatherer->trace, task, (struct event_sink){ put_event, gatherer });
	struct event end;

	while (task_stream_step(stream))
		continue;
	end = *task_stream_last(stream);
	end.manner = EXIT_RETURNED;
	task_stream_end(stream);
	while (gatherer->frames.count)
		leave(gatherer, &end);
}

void statistics_gather(struct statistics *statistics, struct trace *trace)
{
	struct gatherer gatherer = {
		.statistics = statistics,
		.trace = trace,
		.rows = allocate_array(uint32_t, trace->catalog->functions.count),
	};

	for (uint32_t task = 0; task < trace->catalog->tasks.count; task++)
		gather_task(&gatherer, task);
	text_set_free(&gatherer.rows_by_name);
	vec_free(&gatherer.frames);
	free(gatherer.rows);
}

void statistics_free(struct statistics *statistics)
{
	vec_free(&statistics->functions);
}
