#include "user/model/external_events.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/spec/amounts.h"
#include "user/spec/text_file.h"

#define MOST_MEBIBYTES 64

static int compare_events(const void *left, const void *right)
{
	const struct external_event *a = left, *b = right;

	return compare_numbers(a->time, b->time) ?: compare_numbers(a->order, b->order);
}

static int take_line(void *context, char *line, const char *place)
{
	external_events *events = context;
	struct external_event event = { .order = events->count };
	const char *message = parse_timestamp(line, &event.time);

	if (!message || (*message != ' ' && *message != '\t'))
		return fail(EINVAL,
			    "%s: write seconds of CLOCK_MONOTONIC, a space and a message, "
			    "as in `3524.895574266 request sent`",
			    place);
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	event.message = text_make_printable(text_copy(message + strspn(message, " ")));
	vec_push(events, event);
	return 0;
}

int external_events_read(external_events *events, const char *path)
{
	int status = text_file_each_line(path, MOST_MEBIBYTES, take_line, events);

	vec_sort(events, compare_events);
	return status;
}

void external_events_free(external_events *events)
{
	vec_each(event, events)
		free(event->message);
	vec_free(events);
}
