/* The Trace Event format, which Perfetto and Chrome's tracing page read. */
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/model/merge.h"
#include "user/store/task_reader.h"
#include "user/view/export/exports.h"
#include "user/view/value_text.h"
#include "user/view/warnings.h"

enum name_state {
	NAME_UNCHECKED,
	NAME_PLAIN,
	NAME_SPECIAL
};

struct track {
	char *ids; /* the JSON between an event's phase and its name */
	size_t ids_length;
	index_vec frames; /* each open frame's function, or NOT_BEGUN if it has no "B" event */
	uint32_t depth; /* how many of them have one */
};

#define NOT_BEGUN UINT32_MAX

struct chrome {
	struct trace *trace;
	const struct view_request *request;
	struct output *output;
	struct findings *findings;
	struct track *tracks;
	uint8_t *name_states; /* by function */
	bool has_threads;
};

/* Starts with a comma, since a metadata event always comes first. */
static inline void begin_event(struct chrome *chrome, const struct track *track, uint64_t time,
			       const char *phase)
{
	output_text(chrome->output, ",\n{\"ts\":");
	output_microseconds(chrome->output, time);
	output_text(chrome->output, ",\"ph\":\"");
	output_bytes(chrome->output, phase, 1);
	output_bytes(chrome->output, track->ids, track->ids_length);
}

static void put_name(struct chrome *chrome, uint32_t function)
{
	const struct function_name *name = function_names_get(&chrome->trace->names, function);
	uint8_t *state = &chrome->name_states[function];

	if (*state == NAME_UNCHECKED)
		*state = needs_quoting(QUOTE_JSON, name->text) ? NAME_SPECIAL : NAME_PLAIN;
	if (*state == NAME_PLAIN)
		output_bytes(chrome->output, name->text, name->length);
	else
		output_quoted(chrome->output, QUOTE_JSON, name->text, name->length);
}

static void put_frame(struct chrome *chrome, const struct track *track, const struct event *event,
		      uint32_t function)
{
	bool is_entry = event->kind == EVENT_ENTRY;

	begin_event(chrome, track, event->time, is_entry ? "B" : "E");
	put_name(chrome, function);
	if (trace_call_values(chrome->trace, event) && !chrome->request->hides_values) {
		output_text(chrome->output, is_entry ? "\",\"args\":{\"arguments\":\"(" :
						       "\",\"args\":{\"retval\":\"");
		output_values(chrome->output, QUOTE_JSON, event->values);
		output_text(chrome->output, is_entry ? ")\"}}" : "\"}}");
	} else if (!is_entry && event->manner == EXIT_UNOBSERVED) {
		output_text(chrome->output, "\",\"args\":{\"end\":\"not observed\"}}");
		chrome->findings->lower_bounds++;
	} else {
		output_text(chrome->output, "\"}");
	}
	chrome->findings->is_empty = false;
}

static void take(struct chrome *chrome, struct track *track, const struct event *event)
{
	if (event->kind == EVENT_ENTRY) {
		bool is_shown = !event->hidden && event->manner != ENTRY_UNSHOWN;

		vec_push(&track->frames, is_shown ? event->function : NOT_BEGUN);
		track->depth += is_shown;
		chrome->findings->is_too_deep_for_perfetto |= track->depth > PERFETTO_LEVELS;
		if (is_shown)
			put_frame(chrome, track, event, event->function);
	} else if (event->kind == EVENT_EXIT) {
		uint32_t function = track->frames.items[--track->frames.count];

		track->depth -= function != NOT_BEGUN;
		if (function != NOT_BEGUN)
			put_frame(chrome, track, event, function);
	} else if (is_mark(event)) {
		begin_event(chrome, track, event->time, "i");
		view_put_instant(chrome->output, QUOTE_JSON, chrome->trace, event);
		output_text(chrome->output, "\"}");
	}
}

/* As in uftrace, there is no tid unless some process has several threads. The caller frees it. */
static char *ids_of(const struct chrome *chrome, uint32_t number)
{
	const struct catalog_task *task = &chrome->trace->catalog->tasks.items[number];

	return chrome->has_threads ? text_format("\"pid\":%u,\"tid\":%u", task->process, task->id) :
				     text_format("\"pid\":%u", task->process);
}

static void begin_track(struct chrome *chrome, uint32_t number, bool is_first)
{
	static const char *const kinds[] = { "process_name", "thread_name" };
	const struct catalog_task *task = &chrome->trace->catalog->tasks.items[number];
	const char *name = reader_task_name(chrome->trace->reader, number);
	struct track *track = &chrome->tracks[number];
	char *ids = ids_of(chrome, number);

	track->ids = text_format("\",%s,\"name\":\"", ids);
	track->ids_length = strlen(track->ids);
	/* Only its first thread names a process. */
	for (size_t i = task->id != task->process; i < ARRAY_SIZE(kinds); i++, is_first = false) {
		output_format(
			chrome->output,
			"%s\n{\"ts\":0,\"ph\":\"M\",%s,\"name\":\"%s\",\"args\":{\"name\":\"[%u] ",
			is_first ? "" : ",", ids, kinds[i], task->id);
		output_quoted_text(chrome->output, QUOTE_JSON, name);
		output_text(chrome->output, "\"}}");
	}
	free(ids);
}

static void put_fact(struct chrome *chrome, const char *before, const char *name)
{
	output_text(chrome->output, before);
	output_quoted_text(chrome->output, QUOTE_JSON,
			   catalog_fact(chrome->trace->catalog, name) ?: "");
}

static void put_events(struct chrome *chrome)
{
	struct merge *merge = merge_create(chrome->trace);
	const struct event *events;
	uint32_t task;

	for (size_t count; !chrome->output->error && (count = merge_next(merge, &events, &task));)
		for (size_t i = 0; i < count; i++)
			take(chrome, &chrome->tracks[task], &events[i]);
	vec_each(number, &chrome->trace->tasks) {
		struct track *track = &chrome->tracks[*number];

		while (track->frames.count && !chrome->output->error)
			take(chrome, track, merge_end_of(merge, *number));
		vec_free(&track->frames);
		free(track->ids);
	}
	merge_free(merge);
}

static void show(struct trace *trace, const struct view_request *request, struct output *output,
		 struct findings *findings)
{
	struct chrome chrome = { trace,
				 request,
				 output,
				 findings,
				 allocate_array(struct track, trace->catalog->tasks.count),
				 allocate_array(uint8_t, trace->catalog->functions.count) };

	findings->is_empty = true;
	vec_each(task, &trace->catalog->tasks)
		chrome.has_threads |= task->id != task->process;
	output_text(output, "{\"traceEvents\":[");
	progress_mute(true);
	vec_each(task, &trace->tasks)
		begin_track(&chrome, *task, task == trace->tasks.items);
	progress_mute(false);
	put_events(&chrome);
	output_text(output, "\n], \"displayTimeUnit\": \"ns\", \"metadata\": {\n");
	put_fact(&chrome, "\"version\":\"uktrace ", "program version");
	put_fact(&chrome, "\",\n\"recorded_time\":\"", "recorded on");
	put_fact(&chrome, "\",\n\"command_line\":\"", "cmdline");
	output_text(output, "\"\n} }\n");
	free(chrome.tracks);
	free(chrome.name_states);
}

const struct view chrome_view = { NULL, show };
