/* A line for every event: task by task for `dump`, and in the order of time for `replay --flat`. */
#include <inttypes.h>

#include "user/model/merge.h"
#include "user/model/stats/timed_frames.h"
#include "user/model/task_stream.h"
#include "user/view/text/views.h"
#include "user/view/value_text.h"

struct listing {
	struct trace *trace;
	const struct view_request *request;
	struct output *output;
	const struct catalog_task *task;
	timed_stack *frames;
	uint64_t lines;
};

/* Updates the stack, and returns whether the event gets a line. Sets its depth and duration. */
static bool follow(struct listing *listing, const struct event *event, size_t *depth,
		   uint64_t *duration)
{
	uint8_t began;

	*duration = 0;
	*depth = listing->frames->count;
	if (event->kind == EVENT_ENTRY) {
		frames_enter(listing->frames, event, listing->trace->net);
		return !event->hidden && entry_has_line(event);
	}
	if (event->kind != EVENT_EXIT)
		return !event->hidden && (is_mark(event) || event_is_lasting(event) || *depth ||
					  listing->trace->all_events);
	--*depth;
	began = frames_leave(listing->frames, event, listing->trace->net, duration)->manner;
	if (began == ENTRY_INHERITED || began == ENTRY_EARLIER || event->manner == EXIT_UNOBSERVED)
		*duration = 0;
	if (event->manner == EXIT_UNOBSERVED && trace_is_wait(listing->trace, event->function))
		return false;
	return !event->hidden && event->manner != EXIT_REPLACED && event->manner != EXIT_UNSHOWN;
}

static bool is_call_or_return(const struct listing *listing, const struct event *event)
{
	return event_is_frame(event) && !trace_is_wait(listing->trace, event->function);
}

static void put_event_text(struct listing *listing, const struct event *event)
{
	if (!event_is_frame(event))
		view_put_instant(listing->output, QUOTE_TERMINAL, listing->trace, event);
	else
		output_text(listing->output, view_switch_text(listing->trace, event));
}

static void begin_raw_line(struct listing *listing, uint64_t time, const char *kind)
{
	output_timestamp(listing->output, time, 0);
	output_text(listing->output, " ");
	output_decimal(listing->output, listing->task->id, 6);
	output_text(listing->output, kind);
	listing->lines++;
}

static void put_raw(void *context, const struct event *event)
{
	struct listing *listing = context;
	struct output *output = listing->output;
	uint64_t duration;
	size_t depth;

	if (!follow(listing, event, &depth, &duration))
		return;
	if (!is_call_or_return(listing, event)) {
		begin_raw_line(listing, event->time, is_mark(event) ? ": [lost ] " : ": [event] ");
		put_event_text(listing, event);
		output_text(output, "\n");
		return;
	}
	begin_raw_line(listing, event->time,
		       event->kind == EVENT_ENTRY ? ": [entry] " : ": [exit ] ");
	output_text(output, trace_name(listing->trace, event->function));
	output_text(output, "(");
	output_hexadecimal(output,
			   addresses_find(listing->trace->addresses, event->function,
					  listing->task->process, event->time),
			   0);
	output_text(output, ") depth: ");
	output_decimal(output, depth, 0);
	output_text(output, event->kind == EVENT_EXIT && event->manner == EXIT_UNOBSERVED ?
				    " (not observed)\n" :
				    "\n");
	if (!listing->request->hides_values)
		output_raw_values(output, event->kind == EVENT_ENTRY ? "args" : "retval",
				  event->values);
}

static void put_external(struct output *output, const external_events *events,
			 const struct trace *trace)
{
	output_text(output, events->count ? "reading extern.dat\n" : "");
	vec_each(event, events) {
		if (event->time < trace->start || event->time > trace->stop)
			continue;
		output_timestamp(output, event->time, 0);
		output_format(output, " %6s: [event] external-data: %s\n", "", event->message);
	}
}

static void show_raw(struct trace *trace, const struct view_request *request, struct output *output,
		     struct findings *findings)
{
	timed_stack frames = { 0 };
	struct listing listing = { trace, request, output, .frames = &frames };

	output_format(output, "uktrace file header: version       = %u\n\n",
		      reader_version(trace->reader));
	vec_each(task, &trace->tasks) {
		listing.task = &trace->catalog->tasks.items[*task];
		frames.count = 0;
		output_format(output, "reading %u.dat\n", listing.task->id);
		if (!output->error)
			task_stream_run(trace, *task, (struct event_sink){ put_raw, &listing });
	}
	put_external(output, &request->external, trace);
	findings->is_empty = !listing.lines && !output->error;
	vec_free(&frames);
}

static void put_flat(struct listing *listing, const struct event *event)
{
	uint64_t duration;
	size_t depth;

	if (!follow(listing, event, &depth, &duration))
		return;
	output_format(listing->output, "[%" PRIu64 "] ", listing->lines++);
	if (is_call_or_return(listing, event)) {
		output_format(listing->output, "%s %u/%zu: ip (%s),",
			      event->kind == EVENT_ENTRY ? "==>" : "<==", listing->task->id, depth,
			      trace_name(listing->trace, event->function));
	} else {
		output_format(listing->output, "%s %u: ", is_mark(event) ? "XXX" : "!!!",
			      listing->task->id);
		put_event_text(listing, event);
	}
	output_format(listing->output, " time (%" PRIu64, event->time);
	if (event->kind == EVENT_EXIT && is_call_or_return(listing, event))
		output_format(listing->output, ":%" PRIu64, duration);
	output_text(listing->output, ")\n");
}

static void show_flat(struct trace *trace, const struct view_request *request,
		      struct output *output, struct findings *findings)
{
	timed_stack *stacks = allocate_array(timed_stack, trace->catalog->tasks.count);
	struct listing listing = { trace, request, output };
	struct merge *merge = merge_create(trace);
	const struct event *events;
	uint32_t task;

	output_text(output, "\n");
	for (size_t count; !output->error && (count = merge_next(merge, &events, &task));) {
		listing.task = &trace->catalog->tasks.items[task];
		listing.frames = &stacks[task];
		for (size_t i = 0; i < count; i++)
			put_flat(&listing, &events[i]);
	}
	findings->is_empty = !listing.lines;
	merge_free(merge);
	vec_each(number, &trace->tasks)
		vec_free(&stacks[*number]);
	free(stacks);
}

const struct view raw_view = { NULL, show_raw };
const struct view flat_view = { NULL, show_flat };
