#include "user/view/export/timeline.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/store/task_reader.h"
#include "user/view/export/frame_kind.h"
#include "user/view/export/slices.h"
#include "user/view/export/web.h"
#include "user/view/value_text.h"
#include "user/view/wait_text.h"

#define MOST_SLICES 400000
#define MOST_MARKS 20000
#define NO_FUNCTION UINT32_MAX

struct builder {
	struct timeline *timeline;
	struct stack_at_time *stack_at_time;
	struct output *scratch;
};

/* Calls of equal length are dropped together, so no callee is kept without its caller. */
static void prune_slices(struct timeline *timeline, size_t most)
{
	timeline_items *slices = &timeline->slices;
	address_vec lengths = { 0 };
	size_t kept = 0;

	if (slices->count <= most)
		return;
	for (size_t i = 0; i < slices->count; i++)
		vec_push(&lengths, slices->items[i].length);
	vec_sort_by_key(&lengths);
	timeline->shortest = lengths.items[slices->count - most - 1] + 1;
	vec_each(slice, slices) {
		if (slice->length >= timeline->shortest)
			slices->items[kept++] = *slice;
		else
			free(slice->text);
	}
	timeline->dropped_slices += slices->count - kept;
	slices->count = kept;
	vec_free(&lengths);
}

void timeline_prune(struct timeline *timeline, size_t most_slices, size_t most_marks)
{
	prune_slices(timeline, most_slices);
	for (; timeline->marks.count > most_marks; timeline->dropped_marks++)
		free(timeline->marks.items[--timeline->marks.count].text);
}

static void note_span(struct timeline *timeline, uint64_t start, uint64_t end)
{
	timeline->first = MIN(timeline->first, start);
	timeline->last = MAX(timeline->last, end);
}

static void add_slice(struct builder *builder, struct timeline_item item)
{
	struct timeline *timeline = builder->timeline;
	size_t size;
	const char *text = output_take(builder->scratch, &size);

	item.text = size ? string_cut(text, WEB_LONGEST_TEXT) : NULL;
	vec_push(&timeline->slices, item);
	if (timeline->slices.count >= 2 * (size_t)MOST_SLICES)
		prune_slices(timeline, MOST_SLICES);
}

static void describe_call(struct output *output, const struct slice *slice)
{
	if (slice->arguments || slice->result) {
		output_text(output, "(");
		output_values(output, QUOTE_TERMINAL, slice->arguments);
		output_text(output, ")");
	}
	if (slice->result) {
		output_text(output, " = ");
		output_values(output, QUOTE_TERMINAL, slice->result);
	}
}

static void take_slice(void *context, const struct slice *slice)
{
	struct builder *builder = context;
	struct timeline *timeline = builder->timeline;
	struct timeline_item item;

	note_span(timeline, slice->start, slice->end);
	if (slice->end - slice->start < timeline->shortest) {
		timeline->dropped_slices++;
		return;
	}
	item = (struct timeline_item){ .length = slice->end - slice->start,
				       .start = slice->start,
				       .start_label = slice_start_label(slice),
				       .end_label = slice_end_label(slice),
				       .task = slice->task,
				       .function = slice->function,
				       .depth = slice->depth,
				       .waker = NO_TASK };
	if (slice->wait) {
		wait_coverage_add(&timeline->coverage, slice->wait);
		item.queued = wait_queued(slice->wait);
		item.waker = slice_waker(timeline->trace, builder->stack_at_time, slice);
		output_wait_summary(builder->scratch, builder->stack_at_time, slice->wait);
	} else {
		describe_call(builder->scratch, slice);
	}
	add_slice(builder, item);
}

static void take_instant(void *context, uint32_t task, uint32_t depth, const struct event *instant)
{
	struct builder *builder = context;
	struct timeline *timeline = builder->timeline;
	struct timeline_item item = { .start = instant->time,
				      .task = task,
				      .function = NO_FUNCTION,
				      .depth = depth,
				      .waker = NO_TASK };

	note_span(timeline, instant->time, instant->time);
	if (is_mark(instant) ? timeline->marks.count >= MOST_MARKS : timeline->shortest > 0) {
		++*(is_mark(instant) ? &timeline->dropped_marks : &timeline->dropped_slices);
		return;
	}
	view_put_instant(builder->scratch, QUOTE_TERMINAL, timeline->trace, instant);
	if (!is_mark(instant)) {
		add_slice(builder, item);
		return;
	}
	item.text = string_cut(output_take(builder->scratch, NULL), WEB_LONGEST_TEXT);
	vec_push(&timeline->marks, item);
}

void timeline_build(struct timeline *timeline, struct trace *trace,
		    const struct view_request *request)
{
	struct builder builder = { timeline, stack_at_time_create(trace), output_open_memory() };

	timeline->trace = trace;
	timeline->first = UINT64_MAX;
	slices_walk(trace, request, (struct slice_sink){ NULL, take_slice, take_instant, &builder },
		    &(struct findings){ 0 });
	timeline->first = MIN(timeline->first, timeline->last);
	prune_slices(timeline, MOST_SLICES);
	stack_at_time_free(builder.stack_at_time);
	output_close(builder.scratch);
}

void timeline_free(struct timeline *timeline)
{
	vec_each(slice, &timeline->slices)
		free(slice->text);
	vec_each(mark, &timeline->marks)
		free(mark->text);
	vec_free(&timeline->slices);
	vec_free(&timeline->marks);
}

struct writing {
	struct timeline *timeline;
	struct output *output;
	struct string_table *strings;
	uint32_t *lanes; /* by task: the number of its lane plus one, or 0 */
	index_vec tasks; /* by lane */
};

static uint64_t text_number(struct writing *writing, const char *text)
{
	return text ? string_table_add(writing->strings, text) : 0;
}

static uint32_t lane_of(struct writing *writing, uint32_t task)
{
	if (!writing->lanes[task]) {
		vec_push(&writing->tasks, task);
		writing->lanes[task] = writing->tasks.count;
	}
	return writing->lanes[task] - 1;
}

/* Zeroes at the end of a row are left out. */
static void put_item(struct writing *writing, const struct timeline_item *item, bool is_first)
{
	struct trace *trace = writing->timeline->trace;
	bool is_instant = item->function == NO_FUNCTION;
	const char *name = is_instant ? item->text : trace_name(trace, item->function);
	uint64_t row[] = { lane_of(writing, item->task),
			   item->depth,
			   item->start - writing->timeline->first,
			   item->length,
			   text_number(writing, name),
			   is_instant ? FRAME_EVENT : frame_kind_of(trace, item->function),
			   is_instant ? 0 : text_number(writing, item->text),
			   item->queued,
			   item->waker == NO_TASK ? 0 : lane_of(writing, item->waker) + 1,
			   text_number(writing, item->start_label),
			   text_number(writing, item->end_label) };
	size_t count = ARRAY_SIZE(row);

	while (count > 1 && !row[count - 1])
		count--;
	web_put_row(writing->output, is_first, row, count);
}

static void put_lanes(struct writing *writing)
{
	struct trace *trace = writing->timeline->trace;

	vec_each(number, &writing->tasks) {
		const struct catalog_task *task = &trace->catalog->tasks.items[*number];
		uint64_t row[] = { task->id, task->process,
				   text_number(writing, reader_task_name(trace->reader, *number)) };

		web_put_row(writing->output, number == writing->tasks.items, row, ARRAY_SIZE(row));
	}
}

void timeline_put_data(struct timeline *timeline, struct output *output,
		       struct string_table *strings)
{
	struct writing writing = { timeline, output, strings,
				   allocate_array(uint32_t,
						  timeline->trace->catalog->tasks.count) };

	output_format(output, "{\"length\":%" PRIu64 ",\"slices\":[",
		      timeline->last - timeline->first);
	vec_each(slice, &timeline->slices)
		put_item(&writing, slice, slice == timeline->slices.items);
	output_text(output, "],\n\"marks\":[");
	vec_each(mark, &timeline->marks)
		put_item(&writing, mark, mark == timeline->marks.items);
	output_text(output, "],\n\"lanes\":[");
	put_lanes(&writing);
	output_text(output, "]}");
	free(writing.lanes);
	vec_free(&writing.tasks);
}
