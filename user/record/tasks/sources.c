#include "user/record/tasks/sources.h"

#include "user/base/clock.h"
#include "user/record/sources/ftrace/graph_source.h"
#include "user/record/sources/samples/sampler.h"
#include "user/record/sources/source.h"
#include "user/record/sources/tracepoints/kernel_events.h"
#include "user/record/sources/usdt/usdt_source.h"

static const struct source_type *const types[] = {
	&graph_source, &kernel_event_source, &usdt_source, &sample_source, NULL,
};

int sources_open(struct sources *sources, struct recorder *recorder)
{
	int status = 0;

	for (const struct source_type *const *type = types; *type && !status; type++) {
		void *state = NULL;

		status = (*type)->open(recorder, &state);
		if (state)
			vec_push(&sources->open, { *type, state });
	}
	return status;
}

int sources_follow(struct sources *sources, pid_t task, bool before_exec)
{
	int status = 0;

	vec_each(source, &sources->open)
		status = status ?: source->type->follow(source->state, task, before_exec);
	return status;
}

void sources_see_code(struct sources *sources, struct process *process)
{
	vec_each(source, &sources->open)
		if (source->type->see_code)
			source->type->see_code(source->state, process);
}

void sources_forget(struct sources *sources, struct process *process)
{
	vec_each(source, &sources->open)
		if (source->type->forget)
			source->type->forget(source->state, process);
}

void sources_read(struct sources *sources)
{
	size_t before;

	notices_drop(&sources->notices, sources->next);
	before = sources->notices.count;
	sources->next = 0;
	sources->known = clock_now();
	vec_each(source, &sources->open)
		source->type->read(source->state, &sources->notices);
	if (sources->notices.count > before)
		notices_sort(&sources->notices);
}

struct task_notice *sources_next(struct sources *sources, uint64_t until)
{
	if (sources->next == sources->notices.count ||
	    sources->notices.items[sources->next].event.time > until)
		return NULL;
	return &sources->notices.items[sources->next++];
}

void sources_close(struct sources *sources)
{
	vec_each(source, &sources->open)
		source->type->close(source->state);
	vec_free(&sources->open);
	notices_free(&sources->notices);
}
