#include "user/view/text/replay_lines.h"

#include "user/model/filter/net_clock.h"
#include "user/view/value_text.h"
#include "user/view/wait_text.h"

#define INDENT 2

static size_t width_of(column_set columns)
{
	size_t width = 0;

	for (; columns; columns &= columns - 1)
		width += 1 + strlen(replay_columns[__builtin_ctz(columns)].title);
	return width;
}

static void change_task(struct line_printer *printer, struct replay_task *task)
{
	const struct view_request *request = printer->request;

	if (!task->has_lines)
		task->indent = request->task_indent * printer->tasks_with_lines++;
	if (printer->last_task && request->separates_tasks) {
		output_spaces(printer->output,
			      width_of(request->leading_columns) + width_of(request->columns));
		output_text(printer->output, request->columns ? " | \n" : "\n");
	}
	printer->last_task = task;
}

static void put_columns(struct line_printer *printer, const struct line_place *place,
			const struct event *event, bool is_backtrace)
{
	struct replay_task *task = place->task;
	bool net = printer->trace->net;
	uint64_t now = event_clock(event, net);
	struct replay_line line = {
		.trace = printer->trace,
		.task = &task->identity,
		.id_cell = &task->id_cell,
		.task_name = place->task_name,
		.event = event,
		.duration = place->duration,
		.delta = task->has_lines && now >= task->last_line ?
				 duration_to_show(now - task->last_line, net) :
				 NO_DURATION,
		.off = task->knows_off && place->duration != NO_DURATION ? &task->off : NULL,
		.is_backtrace = is_backtrace,
	};

	if (task != printer->last_task)
		change_task(printer, task);
	task->last_line = now;
	task->has_lines = !printer->watcher.begin_line ||
			  printer->watcher.begin_line(printer->watcher.context, task->number,
						      place->depth, event);
	if (printer->request->leading_columns)
		replay_columns_put(printer->output, printer->request->leading_columns, &line);
	replay_columns_put(printer->output, printer->request->columns, &line);
	if (printer->request->columns)
		output_text(printer->output, " | ");
}

static void put_indent(struct line_printer *printer, const struct line_place *place)
{
	if (printer->watcher.begin_line)
		output_text(printer->output, "\t");
	else
		output_spaces(printer->output, INDENT * (place->task->indent + place->depth));
}

void lines_put_header(struct line_printer *printer)
{
	const struct view_request *request = printer->request;

	if (!request->columns)
		return;
	columns_put_heading(printer->output, replay_columns,
			    request->leading_columns ?: request->columns, " ");
	if (request->leading_columns)
		columns_put_titles(printer->output, replay_columns, request->columns, " ");
	output_text(printer->output,
		    request->shows_sources ? "   FUNCTION [SOURCE]\n" : "   FUNCTION\n");
}

/* The colour is set three times over, as by uftrace. */
static void begin_event(struct line_printer *printer, const struct line_place *place,
			const struct event *event, const char *color)
{
	put_columns(printer, place, event, false);
	output_color(printer->output, color);
	put_indent(printer, place);
	output_text(printer->output, "/* ");
	output_color(printer->output, COLOR_RESET);
	output_color(printer->output, color);
}

static void end_event(struct line_printer *printer, const char *color)
{
	output_color(printer->output, COLOR_RESET);
	output_colored(printer->output, color, " */\n");
}

/* The kernel's stack takes a line of its own. */
static void put_wait_details(struct line_printer *printer, const struct line_place *place,
			     const struct event *event, bool has_start, bool has_end)
{
	const struct wait *wait = &place->task->wait;
	struct line_place below = { place->task, place->task_name, place->depth + 1, NO_DURATION };
	struct event instant = { .time = event->time,
				 .overhead = event->overhead,
				 .kind = EVENT_INSTANT };

	if (has_start)
		output_wait_start(printer->output, wait);
	else
		output_wait_ready(printer->output, wait);
	if (has_end)
		output_wait_end(printer->output, printer->stack_at_time, wait);
	if (!has_start || !wait->from.stack || wait->from.state == WAIT_PREEMPTED)
		return;
	end_event(printer, COLOR_GREEN);
	begin_event(printer, &below, &instant, COLOR_GREEN);
	output_kernel_stack(printer->output, wait->from.stack);
}

static void put_wait(struct line_printer *printer, const struct line_place *place,
		     const struct event *event, bool is_whole)
{
	begin_event(printer, place, event, COLOR_GREEN);
	output_text(printer->output, is_whole ? trace_name(printer->trace, event->function) :
						view_switch_text(printer->trace, event));
	if (printer->stack_at_time)
		put_wait_details(printer, place, event, event->kind == EVENT_ENTRY,
				 is_whole || event->kind == EVENT_EXIT);
	end_event(printer, COLOR_GREEN);
}

void lines_put_instant(struct line_printer *printer, const struct line_place *place,
		       const struct event *instant)
{
	const char *color = is_mark(instant) ? COLOR_RED : COLOR_GREEN;

	printer->has_calls |=
		instant->kind == EVENT_TOPIC_INSTANT && instant->topic == TOPIC_LIFECYCLE;
	begin_event(printer, place, instant, color);
	view_put_instant(printer->output, QUOTE_TERMINAL, printer->trace, instant);
	end_event(printer, color);
}

void lines_put_external(struct line_printer *printer, const struct line_place *place,
			const struct external_event *event)
{
	begin_event(printer, place, &(struct event){ .time = event->time, .kind = EVENT_INSTANT },
		    COLOR_GREEN);
	output_text(printer->output, "external-data: ");
	output_quoted_text(printer->output, QUOTE_TERMINAL, event->message);
	end_event(printer, COLOR_GREEN);
}

/* Returns whether the name ends in a parenthesis. */
static bool put_name(struct line_printer *printer, uint32_t function)
{
	const struct function_name *name = function_names_get(&printer->trace->names, function);
	const char *library = NULL;

	output_bytes(printer->output, name->text, name->length);
	if (printer->request->names_libraries)
		library = details_find(printer->trace->details, function, DETAIL_LIBRARY).text;
	if (library)
		output_format(printer->output, "@%s", library);
	printer->has_calls = true;
	return name->length && name->text[name->length - 1] == ')';
}

static const char *color_of(struct line_printer *printer, const struct event *entry)
{
	static const char *const colors[] = {
		[NAME_RED] = COLOR_RED,		[NAME_GREEN] = COLOR_GREEN,
		[NAME_BLUE] = COLOR_BLUE,	[NAME_YELLOW] = COLOR_YELLOW,
		[NAME_MAGENTA] = COLOR_MAGENTA, [NAME_CYAN] = COLOR_CYAN,
		[NAME_BOLD] = COLOR_BOLD,	[NAME_GRAY] = COLOR_GRAY,
	};
	struct trigger trigger = rules_for_call(filter_rules(printer->trace->filter), entry);

	return trigger.actions & ACTION_COLOR ? colors[trigger.color] : NULL;
}

static void put_signature(struct line_printer *printer, const struct event *entry)
{
	const char *color = printer->has_display_triggers ? color_of(printer, entry) : NULL;
	bool has_parentheses;

	if (color)
		output_color(printer->output, color);
	has_parentheses = put_name(printer, entry->function);
	if (color)
		output_color(printer->output, COLOR_RESET);
	if (entry->values && !printer->request->hides_values) {
		output_text(printer->output, "(");
		output_values(printer->output, QUOTE_TERMINAL, entry->values);
		output_text(printer->output, ")");
	} else if (!has_parentheses || entry->values) {
		output_text(printer->output, "()");
	}
}

static bool put_result(struct line_printer *printer, const struct event *exit)
{
	if (!exit->values || printer->request->hides_values)
		return false;
	output_text(printer->output, " = ");
	output_values(printer->output, QUOTE_TERMINAL, exit->values);
	return true;
}

void lines_put_call(struct line_printer *printer, const struct line_place *place,
		    const struct event *entry, const struct event *exit)
{
	struct output *output = printer->output;

	if (trace_is_wait(printer->trace, entry->function)) {
		put_wait(printer, place, entry, exit && exit->manner != EXIT_UNOBSERVED);
		return;
	}
	put_columns(printer, place, entry, false);
	put_indent(printer, place);
	put_signature(printer, entry);
	if (exit) {
		put_result(printer, exit);
		output_text(output, ";");
	} else {
		output_text(output, " {");
	}
	if (exit && exit->manner == EXIT_UNOBSERVED)
		output_colored(output, COLOR_GRAY, " /* end not observed */");
	else if (entry->manner == ENTRY_RESUMED)
		output_colored(output, COLOR_GRAY, " /* resumed */");
	else if (entry->manner == ENTRY_EARLIER)
		output_colored(output, COLOR_GRAY, " /* begun earlier */");
	if (printer->request->shows_sources)
		view_put_source(output, printer->trace, entry->function, " /* ", " */");
	output_text(output, "\n");
}

/* Even with --no-comment, an end that is no return keeps its comment. */
void lines_put_return(struct line_printer *printer, const struct line_place *place,
		      const struct event *exit)
{
	struct output *output = printer->output;

	if (trace_is_wait(printer->trace, exit->function)) {
		if (exit->manner != EXIT_UNOBSERVED)
			put_wait(printer, place, exit, false);
		return;
	}
	put_columns(printer, place, exit, false);
	put_indent(printer, place);
	output_text(output, "}");
	if (put_result(printer, exit))
		output_text(output, ";");
	if (!printer->request->no_comment || exit->manner != EXIT_RETURNED) {
		output_color(output, COLOR_GRAY);
		output_text(output, " /* ");
		put_name(printer, exit->function);
		if (exit->manner == EXIT_SUSPENDED)
			output_text(output, ": suspended");
		else if (exit->manner == EXIT_UNOBSERVED)
			output_text(output, ": end not observed");
		output_text(output, " */");
		output_color(output, COLOR_RESET);
	}
	output_text(output, "\n");
}

void lines_put_backtrace(struct line_printer *printer, const struct line_place *place,
			 const struct event *entry, const char *text)
{
	put_columns(printer, place, entry, true);
	output_text(printer->output, printer->request->columns ? "" : " ");
	output_color(printer->output, COLOR_GRAY);
	output_format(printer->output, "/* %s */\n", text);
	output_color(printer->output, COLOR_RESET);
}
