#include "user/view/text/replay_backtraces.h"

#include <inttypes.h>

#include "user/base/text.h"
#include "user/store/event_values/backtraces.h"

/* The numbers of the frames to show. Frame 0 is the function itself. */
struct frame_range {
	uint64_t first, end;
};

static struct frame_range range_for(struct line_printer *printer, const struct event *entry)
{
	struct trigger trigger = rules_for_call(filter_rules(printer->trace->filter), entry);

	if (!(trigger.actions & ACTION_BACKTRACE) || !trigger.most_frames)
		return (struct frame_range){ trigger.skipped_frames, UINT64_MAX };
	return (struct frame_range){ trigger.skipped_frames,
				     (uint64_t)trigger.skipped_frames + trigger.most_frames };
}

static void put_line(struct line_printer *printer, const struct line_place *place,
		     const struct event *event, char *text)
{
	lines_put_backtrace(printer, place, event, text);
	free(text);
}

static char *text_of(const struct line_printer *printer, uint64_t number,
		     struct backtrace_frame frame)
{
	char *name =
		frame.function ? demangle(frame.function, printer->trace->names.demangling) : NULL;
	char *place, *text;

	frame.function = name;
	place = backtrace_frame_text(&frame);
	text = text_format("#%-2" PRIu64 " %s", number, place);
	free(place);
	free(name);
	return text;
}

void backtraces_put_stored(struct line_printer *printer, const struct line_place *place,
			   const struct event *entry, const struct event *instant)
{
	struct backtrace_reader reader = backtrace_read(instant->values);
	struct frame_range range = range_for(printer, entry);
	struct backtrace_frame frame;

	for (uint64_t number = reader.number; backtrace_next(&reader, &frame); number++)
		if (number >= range.first && number < range.end)
			put_line(printer, place, entry, text_of(printer, number, frame));
	if (reader.end != BACKTRACE_WHOLE && reader.number < range.end)
		lines_put_backtrace(printer, place, entry,
				    reader.end == BACKTRACE_LIMITED ?
					    "further frames were not recorded" :
					    "the stack could not be followed further");
}

void backtraces_put_traced(struct line_printer *printer, const struct line_place *place,
			   const struct event *entry, size_t count)
{
	struct frame_range range = range_for(printer, entry);
	struct event caller = *entry;

	for (size_t i = 0; i < count; i++) {
		caller.function = place->task->frames.items[i].function;
		if (count - i >= range.first && count - i < range.end)
			put_line(printer, place, &caller,
				 text_format("[%2zu] %s", i,
					     trace_name(printer->trace, caller.function)));
	}
}
