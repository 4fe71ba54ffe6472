#include "user/record/engines/engine.h"

#include <poll.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/record/sources/python/python_frames.h"

#define RELAY_PERIOD (5 * MILLISECOND)

void recorder_wait(struct recorder *recorder, int fd, uint64_t longest)
{
	struct pollfd sources[] = { { recorder->relay.fd, POLLIN }, { fd, POLLIN } };
	uint64_t wait = MIN(longest, recorder->relay.waiting ? RELAY_PERIOD : SAME_MOMENT);
	uint64_t now = clock_now();

	ppoll(sources, ARRAY_SIZE(sources), &(struct timespec){ 0, (long)wait }, NULL);
	if (!sources[0].revents)
		recorder->relay.last_read = now;
	if (!sources[0].revents && !recorder->relay.waiting)
		return;
	relay_receive(&recorder->relay);
	child_update(&recorder->child);
	relay_run(&recorder->relay, &recorder->child);
}

void recorder_take_sources(struct recorder *recorder, uint64_t until)
{
	struct tasks *tasks = &recorder->tasks;

	for (struct side_event side; sources_take(&tasks->sources, until, &side);) {
		struct task *task = table_get(&tasks->by_visible_id, side.task);

		if (task && side.kind == SIDE_PYTHON)
			python_frames_take(task, &side);
		else if (task)
			task_take_event(task, &side);
		side_event_free(&side);
	}
}
