/* The call graph: a line for each entry and exit, in the order of time. */
#include <inttypes.h>

#include "user/model/merge.h"
#include "user/model/net_clock.h"
#include "user/view/replay_columns.h"
#include "user/view/view.h"

#define INDENT 2

struct frame {
	uint64_t start;
	uint32_t function;
	uint8_t manner;
};

struct task {
	const struct catalog_task *identity;
	const char *name;
	VEC(struct frame) frames; /* hidden ones too */
	size_t depth; /* of those that are not hidden */
	uint64_t last_line; /* its clock reading */
	bool has_lines;
};

/* An entry whose line waits for the next one: if that is its own exit, the two are merged. */
struct opening {
	struct task *task;
	const char *task_name;
	struct event entry;
	size_t depth;
};

struct replay {
	struct trace *trace;
	struct output *output;
	column_set columns;
	struct addresses *addresses;
	struct task *tasks;
	struct opening opening;
	bool has_calls;
};

static void put_columns(struct replay *replay, struct task *task, const char *task_name,
			const struct event *event, uint64_t duration)
{
	bool net = replay->trace->net;
	uint64_t now = event_clock(event, net);
	struct replay_line line = {
		.trace = replay->trace,
		.addresses = replay->addresses,
		.task = task->identity,
		.task_name = task_name,
		.event = event,
		.duration = duration,
		.delta = task->has_lines ? duration_to_show(now - task->last_line, net) :
					   NO_DURATION,
	};

	task->last_line = now;
	task->has_lines = true;
	columns_put_cells(replay->output, replay_columns, replay->columns, " ", &line);
	if (replay->columns)
		output_text(replay->output, " | ");
}

static const struct function_name *put_name(struct replay *replay, uint32_t function)
{
	const struct function_name *name = function_names_get(&replay->trace->names, function);

	output_bytes(replay->output, name->text, name->length);
	replay->has_calls = true;
	return name;
}

static void end_line(struct output *output, const char *comment)
{
	if (comment) {
		output_color(output, COLOR_GRAY);
		output_format(output, " /* %s */", comment);
		output_color(output, COLOR_RESET);
	}
	output_text(output, "\n");
}

static void put_event_text(struct output *output, const char *text)
{
	output_color(output, COLOR_GREEN);
	output_format(output, "/* %s */", text);
	output_color(output, COLOR_RESET);
	output_text(output, "\n");
}

static const char *wait_text(struct trace *trace, uint32_t function, bool is_whole)
{
	if (is_whole)
		return function_names_get(&trace->names, function)->text;
	return function == trace->first_wait ? "linux:sched-out" : "linux:sched-out (pre-empted)";
}

static void put_opening(struct replay *replay, uint64_t duration, const char *ending,
			const char *comment)
{
	struct opening *opening = &replay->opening;
	const struct function_name *name;

	put_columns(replay, opening->task, opening->task_name, &opening->entry, duration);
	output_spaces(replay->output, INDENT * opening->depth);
	opening->task = NULL;
	if (trace_is_wait(replay->trace, opening->entry.function)) {
		put_event_text(replay->output, wait_text(replay->trace, opening->entry.function,
							 *ending == ';' && !comment));
		return;
	}
	name = put_name(replay, opening->entry.function);
	if (!name->length || name->text[name->length - 1] != ')')
		output_text(replay->output, "()");
	output_text(replay->output, ending);
	end_line(replay->output, comment);
}

static void flush_opening(struct replay *replay)
{
	if (replay->opening.task)
		put_opening(replay, NO_DURATION, " {",
			    replay->opening.entry.manner == ENTRY_RESUMED ? "resumed" : NULL);
}

static void begin_line(struct replay *replay, struct task *task, const struct event *event,
		       uint64_t duration)
{
	flush_opening(replay);
	put_columns(replay, task, task->name, event, duration);
	output_spaces(replay->output, INDENT * task->depth);
}

static void enter(struct replay *replay, struct task *task, const struct event *entry)
{
	vec_push(&task->frames, (struct frame){ event_clock(entry, replay->trace->net),
						entry->function, entry->manner });
	if (entry->hidden)
		return;
	if (entry->manner != ENTRY_INHERITED) {
		flush_opening(replay);
		replay->opening = (struct opening){ task, task->name, *entry, task->depth };
	}
	task->depth++;
}

static void put_closing(struct replay *replay, struct task *task, const struct event *exit,
			uint64_t duration)
{
	struct output *output = replay->output;

	begin_line(replay, task, exit, duration);
	if (trace_is_wait(replay->trace, exit->function)) {
		put_event_text(output, "linux:sched-in");
		return;
	}
	output_text(output, "}");
	output_color(output, COLOR_GRAY);
	output_text(output, " /* ");
	put_name(replay, exit->function);
	if (exit->manner == EXIT_SUSPENDED)
		output_text(output, ": suspended");
	else if (exit->manner == EXIT_UNOBSERVED)
		output_text(output, ": end not observed");
	output_text(output, " */");
	output_color(output, COLOR_RESET);
	output_text(output, "\n");
}

static void leave(struct replay *replay, struct task *task, const struct event *exit)
{
	const struct frame *frame = &task->frames.items[--task->frames.count];
	bool net = replay->trace->net, unobserved = exit->manner == EXIT_UNOBSERVED;
	uint64_t duration = duration_to_show(event_clock(exit, net) - frame->start, net);

	if (exit->hidden)
		return;
	task->depth--;
	if (unobserved || frame->manner == ENTRY_INHERITED)
		duration = NO_DURATION;
	if (exit->manner == EXIT_REPLACED)
		flush_opening(replay);
	else if (replay->opening.task == task && frame->manner == ENTRY_CALLED &&
		 exit->manner != EXIT_SUSPENDED)
		put_opening(replay, duration, ";", unobserved ? "end not observed" : NULL);
	else
		put_closing(replay, task, exit, duration);
}

static void put_note_text(struct output *output, const struct catalog *catalog,
			  const struct event *note)
{
	switch (note->kind) {
	case EVENT_LOST:
		output_format(output, "LOST %" PRIu64 " records!!", note->value);
		break;
	case EVENT_GAP:
		output_format(output, "GAP: %s", catalog->texts.items[note->value]);
		break;
	case EVENT_TASK_NAME:
		output_format(output, "linux:task-name (comm=\"%s\")",
			      catalog->texts.items[note->value]);
		break;
	case EVENT_TASK_EXIT:
		output_text(output, "linux:task-exit");
		break;
	default:
		output_text(output, "DAMAGED: part of the recording is unreadable");
	}
}

static void take_note(struct replay *replay, struct task *task, const struct event *note)
{
	const struct catalog *catalog = replay->trace->catalog;
	bool is_mark = note->kind != EVENT_TASK_NAME && note->kind != EVENT_TASK_EXIT;

	if (note->kind == EVENT_TASK_NAME)
		task->name = catalog->texts.items[note->value];
	if (!is_mark && (note->hidden || !task->depth))
		return;
	begin_line(replay, task, note, NO_DURATION);
	output_color(replay->output, is_mark ? COLOR_RED : COLOR_GREEN);
	output_text(replay->output, "/* ");
	put_note_text(replay->output, catalog, note);
	output_text(replay->output, " */");
	output_color(replay->output, COLOR_RESET);
	output_text(replay->output, "\n");
}

static void put_header(struct replay *replay)
{
	const char *separator = "#";

	for (column_set left = replay->columns; left; left &= left - 1, separator = " ")
		columns_put_titles(replay->output, replay_columns, left & -left, separator);
	if (replay->columns)
		output_text(replay->output, "   FUNCTION\n");
}

static void put_graph(struct replay *replay)
{
	struct merge *merge = merge_create(replay->trace);
	const struct event *event;
	uint32_t task;

	while (!replay->output->error && (event = merge_next(merge, &task))) {
		if (event->kind == EVENT_ENTRY)
			enter(replay, &replay->tasks[task], event);
		else if (event->kind == EVENT_EXIT)
			leave(replay, &replay->tasks[task], event);
		else
			take_note(replay, &replay->tasks[task], event);
	}
	flush_opening(replay);
	merge_free(merge);
}

/* As in uftrace, the frames that a child inherited are left to its parent's list. */
static size_t count_inherited(const struct task *task)
{
	size_t count = 0;

	while (count < task->frames.count && task->frames.items[count].manner == ENTRY_INHERITED)
		count++;
	return count;
}

static void put_remaining_functions(struct replay *replay)
{
	const char *heading = "\nuktrace stopped tracing with remaining functions\n"
			      "================================================\n";

	for (size_t i = 0; i < replay->trace->catalog->tasks.count; i++) {
		struct task *task = &replay->tasks[i];
		size_t inherited = count_inherited(task);

		if (task->frames.count &&
		    trace_is_wait(replay->trace, vec_last(&task->frames)->function))
			task->frames.count--;
		if (task->frames.count == inherited)
			continue;
		output_format(replay->output, "%stask: %u\n", heading, task->identity->id);
		heading = "";
		for (size_t depth = task->frames.count - inherited; depth--;) {
			uint32_t function = task->frames.items[inherited + depth].function;

			output_format(replay->output, "[%zu] %s\n", depth,
				      function_names_get(&replay->trace->names, function)->text);
		}
		output_text(replay->output, "\n");
	}
}

static void show(struct trace *trace, column_set columns, struct output *output,
		 struct findings *findings)
{
	const struct catalog *catalog = trace->catalog;
	struct replay replay = {
		.trace = trace,
		.output = output,
		.columns = columns,
		.addresses = addresses_create(catalog),
		.tasks = allocate_array(struct task, catalog->tasks.count),
	};

	for (size_t i = 0; i < catalog->tasks.count; i++) {
		replay.tasks[i].identity = &catalog->tasks.items[i];
		replay.tasks[i].name = catalog->texts.items[catalog->tasks.items[i].name];
	}
	put_header(&replay);
	put_graph(&replay);
	put_remaining_functions(&replay);
	findings->is_empty = !replay.has_calls && !output->error;
	for (size_t i = 0; i < catalog->tasks.count; i++)
		vec_free(&replay.tasks[i].frames);
	free(replay.tasks);
	addresses_free(replay.addresses);
}

const struct view replay_view = { replay_columns, show };
