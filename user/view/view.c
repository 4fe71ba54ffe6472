#include "user/view/view.h"

#include <inttypes.h>

#include "user/view/value_text.h"

void view_put_source(struct output *output, struct trace *trace, uint32_t function,
		     const char *before, const char *after)
{
	struct detail source = details_find(trace->details, function, DETAIL_SOURCE);

	if (!source.text)
		return;
	output_color(output, COLOR_GRAY);
	output_format(output, "%s%s:%u%s", before, source.text, source.number, after);
	output_color(output, COLOR_RESET);
}

const char *view_switch_text(const struct trace *trace, const struct event *event)
{
	if (event->kind == EVENT_EXIT)
		return "linux:sched-in";
	return event->function == trace->first_wait ? "linux:sched-out" :
						      "linux:sched-out (pre-empted)";
}

void view_put_instant(struct output *output, enum quoting quoting, const struct trace *trace,
		      const struct event *instant)
{
	switch (instant->kind) {
	case EVENT_LOST:
		output_format(output, "LOST %" PRIu64 " records!!", instant->value);
		break;
	case EVENT_GAP:
		output_text(output, "GAP: ");
		output_quoted_text(output, quoting, trace->catalog->texts.items[instant->value]);
		break;
	case EVENT_TASK_NAME:
		output_quoted_text(output, quoting, "linux:task-name (comm=\"");
		output_quoted_text(output, quoting, trace->catalog->texts.items[instant->value]);
		output_quoted_text(output, quoting, "\")");
		break;
	case EVENT_TASK_EXIT:
		output_text(output, "linux:task-exit");
		break;
	case EVENT_INSTANT:
	case EVENT_TOPIC_INSTANT:
		output_instant(output, quoting, instant->values);
		break;
	default:
		output_text(output, "DAMAGED: part of the recording is unreadable");
	}
}
