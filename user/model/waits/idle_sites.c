#include "user/model/waits/idle_sites.h"

#include <sys/param.h>

#include "user/base/hash_key.h"
#include "user/model/task_stream.h"
#include "user/model/waits/frame_names.h"

#define FEW_POLLS 10

/* The waits in one place. */
struct site {
	uint64_t time, longest, count;
};

struct learner {
	struct idle_sites *idle_sites;
	VEC(struct open_call) calls;
	uint64_t first, wait_start;
};

/* Hashes the program's own innermost function and the calls below it. */
static uint64_t key_of_site(struct trace *trace, const struct open_call *calls, size_t depth)
{
	uint64_t key = 0;

	for (depth = calls_user_depth(trace, calls, depth); depth--;) {
		key = key_mix(key, calls[depth].function);
		if (function_is_own(trace, calls[depth].function))
			break;
	}
	return key;
}

static void add_wait(struct learner *learner, uint64_t time)
{
	struct idle_sites *idle_sites = learner->idle_sites;
	uint64_t key = key_of_site(idle_sites->trace, learner->calls.items, learner->calls.count);
	struct site *site = table_get(&idle_sites->sites, key);

	if (!site)
		table_put(&idle_sites->sites, key, site = allocate(struct site));
	site->time += time;
	site->longest = MAX(site->longest, time);
	site->count++;
}

static void put_event(void *context, const struct event *event)
{
	struct learner *learner = context;
	const struct trace *trace = learner->idle_sites->trace;

	if (!event_is_frame(event))
		return;
	learner->first = learner->first ?: event->time;
	learner->idle_sites->life = event->time - learner->first;
	if (!trace_is_wait(trace, event->function) && event->kind == EVENT_ENTRY)
		vec_push(&learner->calls, { event->time, event->function });
	else if (!trace_is_wait(trace, event->function))
		learner->calls.count--;
	else if (event->kind == EVENT_ENTRY)
		learner->wait_start = event->time;
	else if (event->function == trace->first_wait)
		add_wait(learner, event->time - learner->wait_start);
}

void idle_sites_find(struct idle_sites *idle_sites, struct trace *trace, uint32_t task)
{
	const struct catalog_task *identity = &trace->catalog->tasks.items[task];
	struct trace_counts counts = trace->counts;
	struct learner learner = { idle_sites };

	*idle_sites =
		(struct idle_sites){ trace, .is_main_thread = identity->id == identity->process };
	task_stream_run(trace, task, (struct event_sink){ put_event, &learner });
	trace->counts = counts;
	vec_free(&learner.calls);
}

void idle_sites_free(struct idle_sites *idle_sites)
{
	table_clear(&idle_sites->sites, free);
}

bool idle_sites_contain(const struct idle_sites *idle_sites, const struct wait *wait,
			const struct open_call *calls, size_t depth)
{
	struct trace *trace = idle_sites->trace;
	const struct site *site = table_get(&idle_sites->sites, key_of_site(trace, calls, depth));
	const char *function = "", *call;

	depth = calls_user_depth(trace, calls, depth);
	if (depth)
		function = trace_name(trace, calls[depth - 1].function);
	call = wait->from.call ?: function;
	if (wait->from.state != WAIT_ASLEEP)
		return wait->from.state == WAIT_HELD || wait->from.state == WAIT_STOPPED;
	if (names_join(call) || names_join(function))
		return true;
	if (!site || names_lock(function))
		return false;
	if (names_poll(call) && site->count > FEW_POLLS)
		return true;
	/* One wait that dwarfs the others is a stall, unless a thread does little else. */
	if (site->longest > site->time / 4 * 3)
		return !idle_sites->is_main_thread && site->time > idle_sites->life / 5 * 4;
	return site->time > idle_sites->life / 2;
}
