#include "user/view/text/replay_columns.h"

#include "user/base/text.h"

#define TID_WIDTH 6
#define ADDRESS_WIDTH 12
#define TIMESTAMP_WIDTH 18
#define TASK_WIDTH 15
#define MODULE_WIDTH 16

static bool has_function(const struct replay_line *line)
{
	if (!event_is_frame(line->event))
		return false;
	return !trace_is_wait(line->trace, line->event->function) || line->duration != NO_DURATION;
}

static void put_duration(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	if (line->is_backtrace)
		output_padded(output, "backtrace", DURATION_WIDTH);
	else
		output_duration(output, line->duration);
}

static void put_on_cpu(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_duration(output, line->off ? time_on_cpu(line->duration, *line->off) : NO_DURATION);
}

static void put_blocked(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_duration(output, line->off ? line->off->blocked : NO_DURATION);
}

static void put_queued(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_duration(output, line->off ? line->off->queued : NO_DURATION);
}

static void put_tid(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_text(output, "[");
	output_decimal(output, line->task->id, TID_WIDTH);
	output_text(output, "]");
}

static void put_address(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	if (!has_function(line)) {
		output_spaces(output, ADDRESS_WIDTH);
		return;
	}
	output_hexadecimal(output,
			   addresses_find(line->addresses, line->event->function,
					  line->task->process, line->event->time),
			   ADDRESS_WIDTH);
}

static void put_time(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_timestamp(output, line->event->time, TIMESTAMP_WIDTH);
}

static void put_delta(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_duration(output, line->delta);
}

static void put_elapsed(struct output *output, const void *row)
{
	const struct replay_line *line = row;
	uint64_t start = line->origin, time = line->event->time;

	output_duration(output, time > start ? time - start : NO_DURATION);
}

static void put_task(struct output *output, const void *row)
{
	const struct replay_line *line = row;

	output_padded(output, line->task_name, TASK_WIDTH);
}

static void put_module(struct output *output, const void *row)
{
	const struct replay_line *line = row;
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

const struct column replay_columns[] = {
	{ "duration", " DURATION ", put_duration, true },
	{ "on-cpu", "  ON CPU  ", put_on_cpu, .is_extra = true },
	{ "blocked", "  BLOCKED ", put_blocked, .is_extra = true },
	{ "queued", "  QUEUED  ", put_queued, .is_extra = true },
	{ "tid", "   TID  ", put_tid, true },
	{ "addr", "   ADDRESS  ", put_address },
	{ "time", "     TIMESTAMP    ", put_time },
	{ "delta", " TIMEDELTA", put_delta },
	{ "elapsed", "  ELAPSED ", put_elapsed },
	{ "task", "      TASK NAME", put_task },
	{ "module", "     MODULE NAME", put_module },
	{ NULL },
};

bool replay_columns_split(column_set columns)
{
	return columns &
	       (columns_named(replay_columns, "on-cpu") | columns_named(replay_columns, "blocked") |
		columns_named(replay_columns, "queued"));
}
