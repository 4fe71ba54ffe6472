#include "user/view/text/replay_columns.h"

#include "user/base/text.h"

#define TID_WIDTH 6
#define ADDRESS_WIDTH 12
#define TIMESTAMP_WIDTH 18
#define TASK_WIDTH 15
#define MODULE_WIDTH 16

/* In the order of replay_columns. */
enum replay_column {
	DURATION,
	ON_CPU,
	BLOCKED,
	QUEUED,
	TID,
	ADDRESS,
	TIME,
	DELTA,
	ELAPSED,
	TASK,
	MODULE,
};

static bool has_function(const struct replay_line *line)
{
	if (!event_is_frame(line->event))
		return false;
	return !trace_is_wait(line->trace, line->event->function) || line->duration != NO_DURATION;
}

static void put_address(struct output *output, const struct replay_line *line)
{
	if (has_function(line))
		output_hexadecimal(output,
				   addresses_find(line->addresses, line->event->function,
						  line->task->process, line->event->time),
				   ADDRESS_WIDTH);
	else
		output_spaces(output, ADDRESS_WIDTH);
}

static void put_module(struct output *output, const struct replay_line *line)
{
	const struct catalog *catalog = line->trace->catalog;
	const char *name = "";
	size_t length;

	if (has_function(line)) {
		uint32_t module = catalog->functions.items[line->event->function].module;

		name = text_file_name(catalog->modules.items[module].path);
	}
	length = strnlen(name, MODULE_WIDTH);
	output_spaces(output, MODULE_WIDTH - length);
	output_bytes(output, name, length);
}

/* For the columns that hold a length of time. */
static uint64_t duration_in(enum replay_column column, const struct replay_line *line)
{
	uint64_t time = line->event->time, origin = line->trace->origin;

	if (column == DURATION)
		return line->duration;
	if (column == DELTA)
		return line->delta;
	if (column == ELAPSED)
		return time > origin ? time - origin : NO_DURATION;
	if (!line->off)
		return NO_DURATION;
	if (column == ON_CPU)
		return time_on_cpu(line->duration, *line->off);
	return column == BLOCKED ? line->off->blocked : line->off->queued;
}

static void put_cell(struct output *output, enum replay_column column,
		     const struct replay_line *line)
{
	if (column == TID) {
		output_text(output, "[");
		output_decimal(output, line->task->id, TID_WIDTH);
		output_text(output, "]");
	} else if (column == DURATION && line->is_backtrace) {
		output_padded(output, "backtrace", DURATION_WIDTH);
	} else if (column == ADDRESS) {
		put_address(output, line);
	} else if (column == TIME) {
		output_timestamp(output, line->event->time, TIMESTAMP_WIDTH);
	} else if (column == TASK) {
		output_padded(output, line->task_name, TASK_WIDTH);
	} else if (column == MODULE) {
		put_module(output, line);
	} else {
		output_duration(output, duration_in(column, line));
	}
}

void replay_columns_put(struct output *output, column_set columns, const struct replay_line *line)
{
	for (; columns; columns &= columns - 1) {
		output_text(output, " ");
		put_cell(output, __builtin_ctz(columns), line);
	}
}

bool replay_columns_split(column_set columns)
{
	return columns & (1U << ON_CPU | 1U << BLOCKED | 1U << QUEUED);
}
