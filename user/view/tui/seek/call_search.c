#include "user/view/tui/seek/call_search.h"

#include "user/model/filter/net_clock.h"
#include "user/model/task_stream.h"
#include "user/model/waits/wait_clock.h"
#include "user/view/view.h"

struct graph_builder {
	struct trace *trace;
	uint32_t name; /* the first function that has it */
	uint32_t task;
	size_t depth;
	VEC(struct open_match {
		struct event entry;
		size_t depth;
	}) matches;
	bool has_ended; /* the task has, with frames still open */
	struct call_survey survey;
};

static void count_call(struct graph_builder *builder, const struct event *entry,
		       const struct event *exit)
{
	struct call_name call = { entry->time, builder->task, entry->function };
	struct call_survey *survey = &builder->survey;
	bool net = builder->trace->net;
	uint64_t duration = event_clock(exit, net) - event_clock(entry, net);

	if (!survey->count || call.time <= survey->first.time)
		survey->first = call;
	if (!survey->count++ || duration > survey->longest) {
		survey->slowest = call;
		survey->longest = duration;
		survey->is_lower_bound = builder->has_ended || exit->manner == EXIT_UNOBSERVED ||
					 exit->manner == EXIT_SUSPENDED;
	}
}

static void survey_event(void *context, const struct event *event)
{
	struct graph_builder *builder = context;

	if (event->kind == EVENT_ENTRY) {
		builder->depth++;
		if (!event->hidden && event->manner == ENTRY_CALLED &&
		    function_names_get(&builder->trace->names, event->function)->first ==
			    builder->name)
			vec_push(&builder->matches, { *event, builder->depth });
	} else if (event->kind == EVENT_EXIT) {
		if (builder->matches.count && vec_last(&builder->matches)->depth == builder->depth)
			count_call(builder, &builder->matches.items[--builder->matches.count].entry,
				   event);
		builder->depth--;
	}
}

struct call_survey calls_survey(struct trace *trace, uint32_t function)
{
	struct graph_builder builder = { trace,
					 function_names_get(&trace->names, function)->first };

	vec_each(task, &trace->tasks) {
		struct event end;

		builder.task = *task;
		builder.has_ended = false;
		end = task_stream_run(trace, *task, (struct event_sink){ survey_event, &builder });
		builder.has_ended = true;
		while (builder.depth)
			survey_event(&builder, &end);
	}
	vec_free(&builder.matches);
	return builder.survey;
}

static bool is_call(const struct event *entry, struct call_name call)
{
	return entry->time == call.time && entry->function == call.function;
}

/* Whether the innermost of the first `count` frames is the caller's. */
static bool is_inside(const struct walk *walk, size_t count, struct call_name caller)
{
	const struct walk_frame *frame = walk_innermost(walk, caller.task, count);

	return frame ? is_call(&frame->entry, caller) : caller.function == UINT32_MAX;
}

struct family {
	struct call_name caller, own, found;
	enum relation relation;
	bool has_found, has_passed_own;
	uint64_t longest;
};

static void take(struct family *family, const struct event *entry)
{
	family->found = (struct call_name){ entry->time, family->caller.task, entry->function };
	family->has_found = true;
}

/* Returns whether the search is over. */
static bool consider_sibling(struct family *family, const struct event *entry)
{
	bool is_own = is_call(entry, family->own);

	family->has_passed_own |= is_own || entry->time > family->own.time;
	if (family->relation == RELATION_PREVIOUS && family->has_passed_own)
		return true;
	if (is_own || (family->relation == RELATION_NEXT && !family->has_passed_own))
		return false;
	take(family, entry);
	return family->relation == RELATION_NEXT;
}

/* `count` is how many frames there are with the callee's own. */
static void consider_length(struct family *family, const struct walk *walk, size_t count,
			    const struct event *exit)
{
	const struct event *entry = &walk->tasks[family->caller.task].frames.items[count - 1].entry;
	bool net = walk->route->trace->net;
	uint64_t duration = event_clock(exit, net) - event_clock(entry, net);

	if (family->has_found && duration <= family->longest)
		return;
	if (family->relation == RELATION_LONGEST_WAIT ?
		    !trace_is_wait(walk->route->trace, entry->function) ||
			    entry->time < family->caller.time :
		    entry->hidden || !entry_has_line(entry) ||
			    !is_inside(walk, count - 1, family->caller))
		return;
	family->longest = duration;
	take(family, entry);
}

static void follow_family(struct family *family, struct walk *walk)
{
	const struct walk_task *task = &walk->tasks[family->caller.task];
	bool wants_longest = family->relation >= RELATION_LONGEST;
	struct event last = { 0 };

	for (const struct event *event; (event = walk_next(walk)); last = *event) {
		if (event->kind == EVENT_EXIT &&
		    is_call(&vec_last(&task->frames)->entry, family->caller))
			return;
		if (event->kind == EVENT_EXIT && wants_longest)
			consider_length(family, walk, task->frames.count, event);
		if (event->kind == EVENT_ENTRY && !wants_longest && !event->hidden &&
		    entry_has_line(event) && is_inside(walk, SIZE_MAX, family->caller) &&
		    consider_sibling(family, event))
			return;
	}
	for (size_t count = wants_longest && last.time ? task->frames.count : 0; count; count--)
		consider_length(family, walk, count, &last);
}

bool calls_find_callee(struct trace *trace, struct call_name caller, struct call_name own,
		       enum relation relation, struct call_name *found)
{
	struct route route = route_make(trace, caller.task);
	uint64_t from = relation == RELATION_NEXT ? own.time : caller.time;
	struct family family;

	for (size_t chunks = 1;; chunks *= 4) {
		struct walk walk;

		if (relation == RELATION_PREVIOUS)
			from = route_back(&route, own.time, chunks);
		family = (struct family){ caller, own, .relation = relation };
		walk_begin(&walk, &route, NULL, from);
		follow_family(&family, &walk);
		walk_end(&walk);
		if (relation != RELATION_PREVIOUS || family.has_found || from <= caller.time)
			break;
	}
	route_free(&route);
	*found = family.found;
	return family.has_found;
}

bool calls_find_wait(const struct trace *trace, uint32_t task, uint64_t time, struct wait *wait)
{
	struct wait_evidence evidence = { 0 };
	struct wait_clock *clock;
	bool is_found;

	clock = wait_clock_begin_at(trace, task, &evidence, time);
	wait_clock_read(clock, time);
	is_found = wait_clock_wait(clock) && wait_clock_wait(clock)->start <= time;
	if (is_found) {
		*wait = *wait_clock_wait(clock);
		wait->process = trace->catalog->tasks.items[task].process;
	}
	wait_clock_end(clock);
	return is_found;
}
