#include "user/view/text/replay_columns.h"

#include <stdio.h>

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

struct short_text replay_columns_id_cell(uint32_t id)
{
	struct short_text cell = { 0 };

	cell.length = snprintf(cell.bytes, sizeof(cell.bytes), "[%*u]", TID_WIDTH, id);
	return cell;
}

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
				   addresses_find(line->trace->addresses, line->event->function,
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

static inline __attribute__((always_inline)) void
put_cell(struct output *output, enum replay_column column, const struct replay_line *line)
{
	output_text(output, " ");
	switch (column) {
	case DURATION:
		if (line->is_backtrace)
			return output_padded(output, "backtrace", DURATION_WIDTH);
		return output_duration(output, line->duration);
	case ON_CPU:
		return output_duration(output, line->off ? time_on_cpu(line->duration, *line->off) :
							   NO_DURATION);
	case BLOCKED:
		return output_duration(output, line->off ? line->off->blocked : NO_DURATION);
	case QUEUED:
		return output_duration(output, line->off ? line->off->queued : NO_DURATION);
	case TID:
		return output_short_text(output, line->id_cell);
	case ADDRESS:
		return put_address(output, line);
	case TIME:
		return output_timestamp(output, line->event->time, TIMESTAMP_WIDTH);
	case DELTA:
		return output_duration(output, line->delta);
	case ELAPSED:
		return output_duration(output, line->event->time > line->trace->origin ?
						       line->event->time - line->trace->origin :
						       NO_DURATION);
	case TASK:
		return output_padded(output, line->task_name, TASK_WIDTH);
	case MODULE:
		return put_module(output, line);
	}
}

void replay_columns_put(struct output *output, column_set columns, const struct replay_line *line)
{
	/* With constant columns the switch folds away, which pays for the default ones. */
	if (columns == (1U << DURATION | 1U << TID)) {
		put_cell(output, DURATION, line);
		put_cell(output, TID, line);
		return;
	}
	for (; columns; columns &= columns - 1)
		put_cell(output, __builtin_ctz(columns), line);
}

bool replay_columns_split(column_set columns)
{
	return columns & (1U << ON_CPU | 1U << BLOCKED | 1U << QUEUED);
}
