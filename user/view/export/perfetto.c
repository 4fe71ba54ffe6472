/*
 * Perfetto's own format: track events, as in protos/perfetto/trace/ of its sources. Each task has a
 * track for its calls and one for its scheduling states. Each track has a sequence of packets to
 * itself, so that an event need not name its track, and its time is a small difference.
 */
#include <sys/param.h>

#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/store/task_reader.h"
#include "user/view/export/exports.h"
#include "user/view/export/frame_kind.h"
#include "user/view/export/protobuf.h"
#include "user/view/export/slices.h"
#include "user/view/export/string_table.h"
#include "user/view/value_text.h"
#include "user/view/warnings.h"

/* The numbers of fields, each behind a short name of its message. */
enum {
	TRACE_PACKET = 1,

	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,

	DEFAULTS_TRACK_EVENT = 11,
	DEFAULTS_CLOCK_ID = 58,

	SNAPSHOT_CLOCKS = 1,
	SNAPSHOT_PRIMARY_CLOCK = 2,
	READING_CLOCK_ID = 1,
	READING_TIMESTAMP = 2,
	READING_IS_INCREMENTAL = 3,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	TRACK_EVENT_CATEGORY_IIDS = 3,
	TRACK_EVENT_ANNOTATIONS = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_NAME_IID = 10,
	TRACK_EVENT_TRACK_UUID = 11,
	TRACK_EVENT_NAME = 23,
	TRACK_EVENT_FLOW_IDS = 47,
	TRACK_EVENT_TERMINATING_FLOW_IDS = 48,

	ANNOTATION_NAME_IID = 1,
	ANNOTATION_STRING = 6,

	INTERNED_CATEGORIES = 1,
	INTERNED_NAMES = 2,
	INTERNED_ANNOTATION_NAMES = 3,
	INTERNED_IID = 1,
	INTERNED_TEXT = 2,
};

enum track_event_type {
	SLICE_BEGIN = 1,
	SLICE_END,
	INSTANT,
};

#define STATE_CLEARED 1
#define NEEDS_STATE 2
#define MONOTONIC_CLOCK_ID 3
#define SEQUENCE_CLOCK_ID 64
#define FIRST_SEQUENCE_ID 2 /* 1 is the tracing service's */

enum track_role {
	ROLE_CALLS,
	ROLE_STATES,
	ROLE_DEEP_EVENTS, /* instants that lie too deep for the track of calls */
	ROLES,
};

/* A track and its sequence have the same id. */
struct track {
	uint32_t id; /* 0 until it is described */
	uint64_t time;
	bool was_full; /* it has had PERFETTO_LEVELS open slices */
	struct table iids; /* by the field of the interned data and the text's number */
};

struct known_function {
	uint32_t name; /* its number in the table of texts, plus one */
	enum frame_kind kind;
};

struct perfetto {
	struct trace *trace;
	struct findings *findings;
	struct output *output, *scratch;
	struct stack_at_time *stack_at_time;
	struct track *tracks; /* for each task, one for each role; then one for warnings */
	struct known_function *functions;
	struct string_table texts;
	uint64_t origin, flows;
	byte_vec packet, interned;
	size_t packet_start, event_start;
	bool needs_state;
};

static uint32_t track_id(uint32_t task, enum track_role role)
{
	return FIRST_SEQUENCE_ID + task * ROLES + role;
}

static void begin_packet(struct perfetto *perfetto, uint32_t sequence)
{
	perfetto->packet.count = 0;
	perfetto->packet_start = proto_begin(&perfetto->packet, TRACE_PACKET);
	proto_number(&perfetto->packet, PACKET_SEQUENCE_ID, sequence);
}

static void end_packet(struct perfetto *perfetto)
{
	proto_end(&perfetto->packet, perfetto->packet_start);
	output_bytes(perfetto->output, (char *)perfetto->packet.items, perfetto->packet.count);
}

static void put_text(struct perfetto *perfetto, unsigned field, const char *text)
{
	char *clean = quoted_copy(text);

	proto_text(&perfetto->packet, field, clean);
	free(clean);
}

static void put_clock(struct perfetto *perfetto, uint32_t clock)
{
	byte_vec *packet = &perfetto->packet;
	size_t reading = proto_begin(packet, SNAPSHOT_CLOCKS);

	proto_number(packet, READING_CLOCK_ID, clock);
	proto_number(packet, READING_TIMESTAMP, perfetto->origin);
	if (clock == SEQUENCE_CLOCK_ID)
		proto_number(packet, READING_IS_INCREMENTAL, true);
	proto_end(packet, reading);
}

/* All sequences start at one time, since the snapshots of a clock must not run backwards. */
static struct track *begin_sequence(struct perfetto *perfetto, uint32_t id)
{
	struct track *track = &perfetto->tracks[id - FIRST_SEQUENCE_ID];
	byte_vec *packet = &perfetto->packet;
	size_t outer, inner;

	*track = (struct track){ id, perfetto->origin };
	begin_packet(perfetto, id);
	proto_number(packet, PACKET_SEQUENCE_FLAGS, STATE_CLEARED);
	outer = proto_begin(packet, PACKET_DEFAULTS);
	proto_number(packet, DEFAULTS_CLOCK_ID, SEQUENCE_CLOCK_ID);
	inner = proto_begin(packet, DEFAULTS_TRACK_EVENT);
	proto_number(packet, TRACK_EVENT_TRACK_UUID, id);
	proto_end(packet, inner);
	proto_end(packet, outer);
	outer = proto_begin(packet, PACKET_CLOCK_SNAPSHOT);
	put_clock(perfetto, MONOTONIC_CLOCK_ID);
	put_clock(perfetto, SEQUENCE_CLOCK_ID);
	proto_number(packet, SNAPSHOT_PRIMARY_CLOCK, MONOTONIC_CLOCK_ID);
	proto_end(packet, outer);
	end_packet(perfetto);
	return track;
}

static void begin_descriptor(struct perfetto *perfetto, uint32_t sequence, uint64_t uuid)
{
	begin_packet(perfetto, sequence);
	perfetto->event_start = proto_begin(&perfetto->packet, PACKET_TRACK_DESCRIPTOR);
	proto_number(&perfetto->packet, TRACK_UUID, uuid);
}

static void end_descriptor(struct perfetto *perfetto)
{
	proto_end(&perfetto->packet, perfetto->event_start);
	end_packet(perfetto);
}

static void describe_task(struct perfetto *perfetto, uint32_t number)
{
	const struct catalog_task *task = &perfetto->trace->catalog->tasks.items[number];
	const char *name = reader_task_name(perfetto->trace->reader, number);
	uint32_t id = begin_sequence(perfetto, track_id(number, ROLE_CALLS))->id;
	byte_vec *packet = &perfetto->packet;
	size_t part;

	if (task->id == task->process) {
		begin_descriptor(perfetto, id, 1ULL << 32 | id);
		part = proto_begin(packet, TRACK_PROCESS);
		proto_number(packet, PROCESS_PID, task->process);
		put_text(perfetto, PROCESS_NAME, name);
		proto_end(packet, part);
		end_descriptor(perfetto);
	}
	begin_descriptor(perfetto, id, id);
	part = proto_begin(packet, TRACK_THREAD);
	proto_number(packet, THREAD_PID, task->process);
	proto_number(packet, THREAD_TID, task->id);
	put_text(perfetto, THREAD_NAME, name);
	proto_end(packet, part);
	end_descriptor(perfetto);
}

/* `parent` is 0 for none. */
static struct track *named_track(struct perfetto *perfetto, uint32_t id, uint32_t parent,
				 const char *name)
{
	if (perfetto->tracks[id - FIRST_SEQUENCE_ID].id)
		return &perfetto->tracks[id - FIRST_SEQUENCE_ID];
	begin_sequence(perfetto, id);
	begin_descriptor(perfetto, id, id);
	if (parent)
		proto_number(&perfetto->packet, TRACK_PARENT_UUID, parent);
	proto_text(&perfetto->packet, TRACK_NAME, name);
	end_descriptor(perfetto);
	return &perfetto->tracks[id - FIRST_SEQUENCE_ID];
}

static struct track *calls_track(const struct perfetto *perfetto, uint32_t task)
{
	return &perfetto->tracks[track_id(task, ROLE_CALLS) - FIRST_SEQUENCE_ID];
}

static struct track *deep_events_track(struct perfetto *perfetto, uint32_t task)
{
	return named_track(perfetto, track_id(task, ROLE_DEEP_EVENTS), track_id(task, ROLE_CALLS),
			   "events in deep calls");
}

static uint64_t intern(struct perfetto *perfetto, struct track *track, unsigned field,
		       uint32_t text)
{
	uint64_t key = (uint64_t)field << 32 | text;
	uintptr_t iid = (uintptr_t)table_get(&track->iids, key);
	size_t entry;

	perfetto->needs_state = true;
	if (iid)
		return iid;
	iid = track->iids.count + 1;
	table_put(&track->iids, key, (void *)iid);
	entry = proto_begin(&perfetto->interned, field);
	proto_number(&perfetto->interned, INTERNED_IID, iid);
	proto_text(&perfetto->interned, INTERNED_TEXT, perfetto->texts.texts.items[text]);
	proto_end(&perfetto->interned, entry);
	return iid;
}

static uint64_t intern_text(struct perfetto *perfetto, struct track *track, unsigned field,
			    const char *text)
{
	return intern(perfetto, track, field, string_table_add(&perfetto->texts, text));
}

static void begin_event(struct perfetto *perfetto, struct track *track, uint64_t time,
			enum track_event_type type)
{
	time = MAX(time, track->time);
	begin_packet(perfetto, track->id);
	proto_number(&perfetto->packet, PACKET_TIMESTAMP, time - track->time);
	track->time = time;
	perfetto->event_start = proto_begin(&perfetto->packet, PACKET_TRACK_EVENT);
	proto_number(&perfetto->packet, TRACK_EVENT_TYPE, type);
}

static void begin_named(struct perfetto *perfetto, struct track *track, uint64_t time,
			enum track_event_type type, const char *name)
{
	begin_event(perfetto, track, time, type);
	proto_number(&perfetto->packet, TRACK_EVENT_NAME_IID,
		     intern_text(perfetto, track, INTERNED_NAMES, name));
}

static void end_event(struct perfetto *perfetto)
{
	byte_vec *packet = &perfetto->packet;

	proto_end(packet, perfetto->event_start);
	if (perfetto->interned.count) {
		size_t data = proto_begin(packet, PACKET_INTERNED_DATA);

		vec_append(packet, perfetto->interned.items, perfetto->interned.count);
		proto_end(packet, data);
		perfetto->interned.count = 0;
	}
	if (perfetto->needs_state)
		proto_number(packet, PACKET_SEQUENCE_FLAGS, NEEDS_STATE);
	perfetto->needs_state = false;
	end_packet(perfetto);
}

static void annotate(struct perfetto *perfetto, struct track *track, const char *name,
		     const char *text)
{
	size_t annotation;

	if (!text)
		return;
	annotation = proto_begin(&perfetto->packet, TRACK_EVENT_ANNOTATIONS);
	proto_number(&perfetto->packet, ANNOTATION_NAME_IID,
		     intern_text(perfetto, track, INTERNED_ANNOTATION_NAMES, name));
	put_text(perfetto, ANNOTATION_STRING, text);
	proto_end(&perfetto->packet, annotation);
}

static void annotate_values(struct perfetto *perfetto, struct track *track, const char *name,
			    const uint8_t *values)
{
	if (!values)
		return;
	output_values(perfetto->scratch, QUOTE_TERMINAL, values);
	annotate(perfetto, track, name, output_take(perfetto->scratch, NULL));
}

static void begin_slice(void *context, const struct slice *slice)
{
	struct perfetto *perfetto = context;
	struct known_function *function = &perfetto->functions[slice->function];
	struct track *track = calls_track(perfetto, slice->task);

	track->was_full |= slice->depth + 1 == PERFETTO_LEVELS;
	if (slice->depth >= PERFETTO_LEVELS) {
		perfetto->findings->is_too_deep_for_perfetto = true;
		return;
	}
	if (!function->name) {
		const char *name = trace_name(perfetto->trace, slice->function);

		function->name = string_table_add(&perfetto->texts, name) + 1;
		function->kind = frame_kind_of(perfetto->trace, slice->function);
	}
	begin_event(perfetto, track, slice->start, SLICE_BEGIN);
	proto_number(&perfetto->packet, TRACK_EVENT_NAME_IID,
		     intern(perfetto, track, INTERNED_NAMES, function->name - 1));
	/* The table of texts begins with the names of the kinds. */
	if (function->kind == FRAME_LIBRARY || function->kind == FRAME_KERNEL)
		proto_number(&perfetto->packet, TRACK_EVENT_CATEGORY_IIDS,
			     intern(perfetto, track, INTERNED_CATEGORIES, function->kind));
	annotate_values(perfetto, track, "arguments", slice->arguments);
	annotate(perfetto, track, "start", slice_start_label(slice));
	end_event(perfetto);
}

static void end_state(struct perfetto *perfetto, struct track *track, uint64_t time)
{
	begin_event(perfetto, track, time, SLICE_END);
	end_event(perfetto);
}

/* A flow leads from an instant on the waker's track to the time that the sleeper was runnable. */
static void put_wakeup(struct perfetto *perfetto, struct track *track, const struct slice *slice)
{
	uint32_t waker = slice_waker(perfetto->trace, perfetto->stack_at_time, slice);
	const struct wait *wait = slice->wait;
	char *other = waker == NO_TASK ? party_text(&wait->to.waker, true) : NULL;
	char *name = other ? text_format("runnable: woken by %s", other) : NULL;

	if (waker != NO_TASK) {
		const struct track *origin = calls_track(perfetto, waker);

		if (origin->was_full)
			origin = deep_events_track(perfetto, waker);
		begin_named(perfetto, track, wait->woken, INSTANT, "wake-up");
		proto_number(&perfetto->packet, TRACK_EVENT_TRACK_UUID, origin->id);
		proto_fixed64(&perfetto->packet, TRACK_EVENT_FLOW_IDS, ++perfetto->flows);
		end_event(perfetto);
	}
	begin_named(perfetto, track, wait->woken, SLICE_BEGIN, name ?: "runnable");
	if (waker != NO_TASK)
		proto_fixed64(&perfetto->packet, TRACK_EVENT_TERMINATING_FLOW_IDS, perfetto->flows);
	end_event(perfetto);
	end_state(perfetto, track, wait->end);
	free(name);
	free(other);
}

/* There is no "running" slice, since a filter may have removed a wait from between two others. */
static void put_states(struct perfetto *perfetto, const struct slice *slice)
{
	struct track *track = named_track(perfetto, track_id(slice->task, ROLE_STATES),
					  track_id(slice->task, ROLE_CALLS), "scheduling");
	const struct wait *wait = slice->wait;
	const char *state = wait_state_text(wait->from.state);
	bool is_preempted = wait->from.state == WAIT_PREEMPTED;
	char *cause = wait_cause(wait), *name = text_format("%s: %s", state, cause);
	char *rival = is_preempted ? party_text(wait_culprit(wait), true) : NULL;

	begin_named(perfetto, track, wait->start, SLICE_BEGIN,
		    strcmp(cause, state) != 0 ? name : state);
	annotate(perfetto, track, "by", rival);
	annotate(perfetto, track, "end", slice_end_label(slice));
	end_event(perfetto);
	end_state(perfetto, track, is_preempted ? wait->end : wait->woken);
	if (!is_preempted && wait->has_wakeup)
		put_wakeup(perfetto, track, slice);
	free(rival);
	free(name);
	free(cause);
}

static void end_slice(void *context, const struct slice *slice)
{
	struct perfetto *perfetto = context;
	struct track *track = calls_track(perfetto, slice->task);

	if (slice->depth < PERFETTO_LEVELS) {
		begin_event(perfetto, track, slice->end, SLICE_END);
		annotate_values(perfetto, track, "retval", slice->result);
		annotate(perfetto, track, "end", slice_end_label(slice));
		end_event(perfetto);
	}
	if (slice->wait)
		put_states(perfetto, slice);
}

static void put_instant(struct perfetto *perfetto, struct track *track, uint64_t time,
			const char *text)
{
	begin_event(perfetto, track, time, INSTANT);
	put_text(perfetto, TRACK_EVENT_NAME, text);
	end_event(perfetto);
}

static void take_instant(void *context, uint32_t task, uint32_t depth, const struct event *instant)
{
	struct perfetto *perfetto = context;
	struct track *track = depth < PERFETTO_LEVELS ? calls_track(perfetto, task) :
							deep_events_track(perfetto, task);

	view_put_instant(perfetto->scratch, QUOTE_TERMINAL, perfetto->trace, instant);
	put_instant(perfetto, track, instant->time, output_take(perfetto->scratch, NULL));
}

static void put_warnings(struct perfetto *perfetto, const struct findings *findings)
{
	uint32_t id = track_id(perfetto->trace->catalog->tasks.count, 0);
	text_list warnings = { 0 };

	warnings_gather(&warnings, perfetto->trace, findings);
	vec_each(warning, &warnings)
		put_instant(perfetto, named_track(perfetto, id, 0, "uktrace: caveats"),
			    MAX(perfetto->origin, perfetto->trace->start), *warning);
	text_list_free(&warnings);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	size_t tracks = trace->catalog->tasks.count * ROLES + 1;
	struct perfetto perfetto = {
		.trace = trace,
		.findings = findings,
		.output = output,
		.scratch = output_open_memory(),
		.stack_at_time = stack_at_time_create(trace),
		.tracks = allocate_array(struct track, tracks),
		.functions = allocate_array(struct known_function, trace->catalog->functions.count),
		.origin = reader_start(trace->reader),
	};

	for (int kind = 0; kind < FRAME_KINDS; kind++)
		string_table_add(&perfetto.texts, frame_kind_names[kind]);
	progress_mute(true);
	vec_each(task, &trace->tasks)
		describe_task(&perfetto, *task);
	progress_mute(false);
	slices_walk(trace, request,
		    (struct slice_sink){ begin_slice, end_slice, take_instant, &perfetto,
					 &output->error },
		    findings);
	put_warnings(&perfetto, findings);
	for (size_t i = 0; i < tracks; i++)
		table_clear(&perfetto.tracks[i].iids, NULL);
	free(perfetto.tracks);
	free(perfetto.functions);
	string_table_free(&perfetto.texts);
	vec_free(&perfetto.packet);
	vec_free(&perfetto.interned);
	stack_at_time_free(perfetto.stack_at_time);
	output_close(perfetto.scratch);
}

const struct view perfetto_view = { NULL, show };
