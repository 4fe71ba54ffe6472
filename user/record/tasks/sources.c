#include "user/record/tasks/sources.h"

#include <unistd.h>

#include "user/base/clock.h"

int sources_follow(struct sources *sources, pid_t task, bool before_exec)
{
	int status = 0;

	vec_each(source, &sources->open)
		if (!status && source->type->follow)
			status = source->type->follow(source->state, task, before_exec);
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
	sources->watermark = clock_now();
	vec_each(source, &sources->open)
		source->type->read(source->state, &sources->queue);
}

bool sources_take(struct sources *sources, uint64_t until, struct side_event *side)
{
	if (!sources->open.count)
		return false;
	if (until >= sources->watermark)
		sources_read(sources);
	return merge_take(&sources->queue, until, side);
}

void sources_close(struct sources *sources)
{
	vec_each(source, &sources->open)
		source->type->close(source->state);
	vec_free(&sources->open);
	side_queue_free(&sources->queue);
}
