#include "user/record/engines/dropping.h"

#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/text.h"

#define NAMED_IN_A_MARK 4

uint64_t dropping_note(const struct tasks *tasks, const char *what, uint64_t rate, const char *unit,
		       name_vec *names)
{
	uint64_t now = tasks->started ? clock_now() : 0;
	char *when = now ? text_format("at %llu.%09llu", now / SECOND, now % SECOND) :
			   text_copy("from the start");

	catalog_add_fact(tasks->binaries->catalog, "dropped",
			 "%s, %s (about %" PRIu64 " %s a second)", what, when, rate, unit);
	vec_push(names, text_copy(what));
	free(when);
	return now;
}

void dropping_note_function(const struct tasks *tasks, const struct binary *binary,
			    uint32_t function, uint64_t rate, name_vec *names)
{
	char *name = demangle(binary->module->functions.items[function].name,
			      tasks->binaries->selection->demangling);
	uint64_t time = dropping_note(tasks, name, rate, "calls", names);

	catalog_add_property(
		tasks->binaries->catalog,
		(struct catalog_property){ PROPERTY_DROPPED_FUNCTION, time, .text = name });
	free(name);
}

void dropping_mark(struct task *task, const char *verb, name_vec *names)
{
	char *text = text_format("the overhead budget %s", verb);

	for (size_t i = 0; i < names->count && i <= NAMED_IN_A_MARK; i++) {
		char *so_far = text;

		if (i == NAMED_IN_A_MARK)
			text = text_format("%s and %zu more; see 'uktrace info'", so_far,
					   names->count - i);
		else
			text = text_format("%s%s %s", so_far, i ? "," : "", names->items[i]);
		free(so_far);
	}
	if (task && names->count)
		task_input(
			task, INPUT_MARK,
			.event = { .kind = EVENT_GAP,
				   .manner = GAP_BUDGET,
				   .value = catalog_add_text(task->track.space->catalog, text) });
	free(text);
	vec_each(name, names)
		free(*name);
	names->count = 0;
}
