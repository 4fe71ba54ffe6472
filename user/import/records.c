#include "user/import/records.h"

#include <endian.h>

#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/import/kernel_files.h"
#include "user/import/payloads.h"
#include "user/import/symbols.h"

#define RECORD_SIZE 16
#define RECORD_MAGIC 5
#define PROGRESS_STEP (1 << 20)
#define DEPTH_RANGE 1024

enum record_type {
	RECORD_ENTRY,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_EVENT
};

struct record {
	uint64_t time, address;
	enum record_type type;
	uint32_t depth;
	bool has_payload;
};

struct conversion {
	struct importer *importer;
	struct old_task *task;
	struct event_sink output;
	struct scanner data;
	struct session *session;
	uint64_t session_end;
	old_stack frames;
	old_stack kernel_frames; /* above those; one that is not shown has NO_NUMBER */
	size_t next_perf_record, next_ftrace_event;
	uint64_t time; /* of the last event */
	bool has_calls;
	bool is_away; /* from its processor, perhaps for good */
};

static void put(struct conversion *conversion, struct event event)
{
	conversion->time = event.time =
		event.time > conversion->time ? event.time : conversion->time;
	conversion->output.put(conversion->output.context, &event);
}

static void close_kernel_frames(struct conversion *conversion, uint32_t depth, uint64_t time,
				enum exit_manner manner)
{
	old_stack *frames = &conversion->kernel_frames;

	while (frames->count && vec_last(frames)->depth >= depth) {
		uint32_t function = frames->items[--frames->count].function;

		if (function != NO_NUMBER)
			put(conversion, (struct event){ time, .function = function,
							.kind = EVENT_EXIT, .manner = manner });
	}
}

static void close_from(struct conversion *conversion, uint32_t depth, enum exit_manner manner)
{
	old_stack *frames = &conversion->frames;

	close_kernel_frames(conversion, 0, 0, manner);
	while (frames->count && vec_last(frames)->depth >= depth)
		put(conversion,
		    (struct event){ .kind = EVENT_EXIT,
				    .manner = manner,
				    .function = frames->items[--frames->count].function });
}

/* A wait that -t would have hidden is dropped here, as uftrace drops it whenever it reads. */
static bool is_short_wait(const struct conversion *conversion, const struct perf_record *event)
{
	return event < vec_last(&conversion->task->events) &&
	       event[1].time - event->time < conversion->importer->shortest;
}

static bool is_short_call(const struct conversion *conversion, const struct ftrace_event *entry)
{
	const struct ftrace_event *last = vec_last(&conversion->task->ftrace_events);

	for (const struct ftrace_event *next = entry + 1;
	     next <= last && next->time - entry->time < conversion->importer->shortest; next++)
		if (next->kind == FTRACE_EXIT && next->depth == entry->depth)
			return true;
	return false;
}

static void enter_kernel(struct conversion *conversion, const struct ftrace_event *event)
{
	old_stack *frames = &conversion->kernel_frames;
	bool is_hidden = conversion->is_away || is_short_call(conversion, event) ||
			 (frames->count && vec_last(frames)->function == NO_NUMBER);
	uint32_t function =
		is_hidden ? NO_NUMBER : kernel_function(conversion->importer, event->value);

	vec_push(frames, { function, event->depth });
	if (!is_hidden)
		put(conversion, (struct event){ event->time, .function = function });
}

static void put_tracepoint_event(struct conversion *conversion, const struct ftrace_event *event)
{
	struct tracepoint_event instant =
		conversion->importer->tracepoints.list.items[event->value];

	put(conversion,
	    (struct event){ event->time, .kind = EVENT_INSTANT,
			    .values = payload_of_instant(conversion->importer, instant.name,
							 instant.details ?: "?") });
}

/* An exit whose entry was not seen, as in a new task, is dropped. */
static void take_ftrace_event(struct conversion *conversion, const struct ftrace_event *event)
{
	if (event->kind == FTRACE_OTHER) {
		put_tracepoint_event(conversion, event);
	} else if (event->kind == FTRACE_LOST) {
		close_kernel_frames(conversion, 0, 0, EXIT_UNOBSERVED);
		put(conversion,
		    (struct event){ event->time, .kind = EVENT_GAP,
				    .value = catalog_add_text(&conversion->importer->catalog,
							      "events of the kernel were lost") });
	} else if (event->kind == FTRACE_ENTRY) {
		close_kernel_frames(conversion, event->depth, 0, EXIT_UNOBSERVED);
		enter_kernel(conversion, event);
	} else {
		close_kernel_frames(conversion, event->depth + 1, 0, EXIT_UNOBSERVED);
		close_kernel_frames(conversion, event->depth, event->time, EXIT_RETURNED);
	}
}

static void put_ftrace_events(struct conversion *conversion, uint64_t before)
{
	const ftrace_event_vec *events = &conversion->task->ftrace_events;
	size_t *next = &conversion->next_ftrace_event;

	for (; *next < events->count && events->items[*next].time < before; ++*next)
		if (conversion->has_calls)
			take_ftrace_event(conversion, &events->items[*next]);
}

/* From the call of exec to the new program's first call, the old frames may already be gone. */
static void put_perf_records(struct conversion *conversion, uint64_t before, bool is_replacing)
{
	struct old_task *task = conversion->task;

	for (; conversion->next_perf_record < task->events.count; conversion->next_perf_record++) {
		const struct perf_record *event = &task->events.items[conversion->next_perf_record];

		if (event->time >= before)
			break;
		put_ftrace_events(conversion, event->time);
		if (event->kind != EVENT_TASK_NAME)
			conversion->is_away = event->kind != EVENT_SWITCH_IN;
		if (event->kind == EVENT_TASK_EXIT) {
			close_kernel_frames(conversion, 0, event->time, EXIT_RETURNED);
			conversion->next_ftrace_event = task->ftrace_events.count;
		}
		if (event->kind == EVENT_TASK_NAME && event->is_exec &&
		    !conversion->next_perf_record)
			continue;
		if (event->kind == EVENT_SWITCH_OUT &&
		    (is_replacing || !conversion->time || is_short_wait(conversion, event)))
			continue;
		put(conversion, (struct event){ .time = event->time,
						.value = event->name,
						.kind = event->kind,
						.manner = event->manner,
						.hidden = event->is_exec && is_replacing });
		if (event->is_exec && is_replacing)
			close_from(conversion, 0, EXIT_REPLACED);
	}
	put_ftrace_events(conversion, before);
}

static void advance(struct conversion *conversion, uint64_t time)
{
	bool is_replacing = time >= conversion->session_end;

	put_perf_records(conversion, time, is_replacing && conversion->has_calls);
	if (!is_replacing)
		return;
	close_from(conversion, 0, EXIT_REPLACED);
	conversion->session =
		session_of(conversion->importer, conversion->task->process, time, &conversion->session_end) ?:
			&conversion->importer->no_session;
}

/* A child's first record is its exit from the call in which its parent made it. */
static void inherit(struct conversion *conversion, const struct record *first)
{
	const struct old_task *task = conversion->task;
	const struct fork_point *latest = NULL;

	vec_each(point, &conversion->importer->forks)
		if (point->process == task->parent && point->time <= task->start &&
		    task->id == task->process && vec_last(&point->frames)->depth == first->depth &&
		    (!latest || point->time > latest->time))
			latest = point;
	if (!latest || first->type != RECORD_EXIT)
		return;
	importer_spend(conversion->importer, latest->frames.count * sizeof(struct old_frame));
	vec_each(frame, &latest->frames) {
		vec_push(&conversion->frames, *frame);
		put(conversion, (struct event){ .time = first->time,
						.function = frame->function,
						.manner = ENTRY_INHERITED });
	}
}

static void enter(struct conversion *conversion, const struct record *record, struct event event)
{
	struct fork_point point = { event.time, conversion->task->process };

	close_from(conversion, record->depth, EXIT_UNOBSERVED);
	vec_push(&conversion->frames, { event.function, record->depth });
	put(conversion, event);
	if (conversion->frames.count > DEPTH_LIMIT)
		importer_refuse(conversion->importer, limit_text(PAST_DEPTH_LIMIT));
	if (!conversion->importer->functions.items[event.function].makes_process)
		return;
	if (!importer_spend(conversion->importer,
			    ITEM_COST + conversion->frames.count * 2 * sizeof(struct old_frame)))
		return;
	vec_append(&point.frames, conversion->frames.items, conversion->frames.count);
	vec_push(&conversion->importer->forks, point);
}

/* An exit without an entry, as after a longjmp or a trace_on, gets one of unknown time. */
static void leave(struct conversion *conversion, const struct record *record, struct event event)
{
	old_stack *frames = &conversion->frames;

	close_from(conversion, record->depth + 1, EXIT_UNOBSERVED);
	if (frames->count && vec_last(frames)->depth == record->depth &&
	    vec_last(frames)->function == event.function) {
		frames->count--;
	} else {
		close_from(conversion, record->depth, EXIT_UNOBSERVED);
		put(conversion, (struct event){ .time = event.time,
						.function = event.function,
						.manner = ENTRY_INHERITED });
	}
	put(conversion, event);
}

/* The field wraps, and the depth meant is the deepest that the stack allows. */
static uint32_t unwrap(const struct conversion *conversion, uint32_t depth)
{
	uint32_t limit = conversion->frames.count ? vec_last(&conversion->frames)->depth + 1 : 0;

	return limit > depth ? limit - (limit - depth) % DEPTH_RANGE : depth;
}

static void take_call(struct conversion *conversion, struct record *record)
{
	struct importer *importer = conversion->importer;
	struct event event = { .time = record->time,
			       .kind = record->type == RECORD_ENTRY ? EVENT_ENTRY : EVENT_EXIT };

	conversion->is_away = false;
	if (!conversion->has_calls)
		inherit(conversion, record);
	conversion->has_calls = true;
	record->depth = unwrap(conversion, record->depth);
	event.function =
		session_function(importer, conversion->session,
				 record->address - record->depth / DEPTH_RANGE, record->time);
	if (record->has_payload) {
		payload_scan_values(importer, conversion->session, &event, &conversion->data);
		event.values = value_builder_finish(&importer->values);
	}
	if (record->type == RECORD_ENTRY)
		enter(conversion, record, event);
	else
		leave(conversion, record, event);
}

static void take_event(struct conversion *conversion, const struct record *record)
{
	struct scanner *data = &conversion->data;

	payload_scan_instant(conversion->importer, record->address,
			     scan_part(data, record->has_payload ? scan_fixed(data, 2) : 0));
	put(conversion,
	    (struct event){ .time = record->time,
			    .kind = EVENT_INSTANT,
			    .values = value_builder_finish(&conversion->importer->values) });
}

static bool scan_record(struct scanner *data, struct record *record)
{
	uint64_t words[2];

	if (scan_left(data) < RECORD_SIZE)
		return false;
	memcpy(words, data->at, RECORD_SIZE);
	words[1] = le64toh(words[1]);
	*record = (struct record){ le64toh(words[0]), words[1] >> 16, words[1] & 3,
				   words[1] >> 6 & (DEPTH_RANGE - 1), words[1] & 4 };
	if ((words[1] >> 3 & 7) != RECORD_MAGIC)
		return false;
	data->at += RECORD_SIZE;
	return true;
}

struct scanner records_map(const struct importer *importer, const struct old_task *task)
{
	char *name = text_format("%u.dat", task->id);
	struct scanner whole = old_file_map(importer->folder, name);

	free(name);
	return whole;
}

void records_convert(struct importer *importer, struct old_task *task, struct event_sink output)
{
	struct scanner whole = records_map(importer, task);
	struct conversion conversion = { importer, task, output, whole };
	const uint8_t *reported = whole.at;

	for (struct record record; !importer->refusal && scan_record(&conversion.data, &record);) {
		if (conversion.data.at - reported >= PROGRESS_STEP) {
			progress_advance(PROGRESS_STEP);
			reported += PROGRESS_STEP;
		}
		advance(&conversion, record.time);
		if (record.type == RECORD_LOST)
			put(&conversion,
			    (struct event){ .kind = EVENT_LOST, .value = record.address });
		else if (record.type == RECORD_EVENT)
			take_event(&conversion, &record);
		else
			take_call(&conversion, &record);
		if (record.has_payload)
			scan_part(&conversion.data,
				  -(size_t)(conversion.data.at - whole.at) % sizeof(uint64_t));
	}
	if (scan_left(&conversion.data) || conversion.data.overrun) {
		put(&conversion,
		    (struct event){ .kind = EVENT_GAP,
				    .value = catalog_add_text(
					    &importer->catalog,
					    "the rest of the task's file is unreadable") });
		close_from(&conversion, 0, EXIT_UNOBSERVED);
	}
	put_perf_records(&conversion, UINT64_MAX, false);
	vec_free(&conversion.frames);
	vec_free(&conversion.kernel_frames);
	progress_advance(whole.end - reported);
	old_file_unmap(whole);
}
