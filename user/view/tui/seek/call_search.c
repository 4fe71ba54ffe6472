#include "user/view/tui/seek/call_search.h"

#include "user/model/filter/net_clock.h"
#include "user/model/task_stream.h"
#include "user/model/waits/wait_clock.h"
#include "user/view/view.h"

struct summarizer {
	struct trace *trace;
	uint32_t name; /* the first function that has it */
	uint32_t task;
	size_t depth;
	VEC(struct open_match {
		struct event entry;
		size_t depth;
	}) matches;
	bool has_ended; /* the task has, with frames still open */
	struct call_summary summary;
};

static void count_call(struct summarizer *summarizer, const struct event *entry,
		       const struct event *exit)
{
	struct call_id call = { entry->time, summarizer->task, entry->function };
	struct call_summary *summary = &summarizer->summary;
	bool net = summarizer->trace->net;
	uint64_t duration = event_clock(exit, net) - event_clock(entry, net);

	if (!summary->count || call.time <= summary->first.time)
		summary->first = call;
	if (!summary->count++ || duration > summary->longest) {
		summary->slowest = call;
		summary->longest = duration;
		summary->is_lower_bound = summarizer->has_ended ||
					  exit->manner == EXIT_UNOBSERVED ||
					  exit->manner == EXIT_SUSPENDED;
	}
}

static void summarize_event(void *context, const struct event *event)
{
	struct summarizer *summarizer = context;

	if (event->kind == EVENT_ENTRY) {
		summarizer->depth++;
		if (!event->hidden && event->manner == ENTRY_CALLED &&
		    function_names_get(&summarizer->trace->names, event->function)->first ==
			    summarizer->name)
			vec_push(&summarizer->matches, { *event, summarizer->depth });
	} else if (event->kind == EVENT_EXIT) {
		if (summarizer->matches.count &&
		    vec_last(&summarizer->matches)->depth == summarizer->depth)
			count_call(summarizer,
				   &summarizer->matches.items[--summarizer->matches.count].entry,
				   event);
		summarizer->depth--;
	}
}

struct call_summary calls_summarize(struct trace *trace, uint32_t function)
{
	struct summarizer summarizer = { trace,
					 function_names_get(&trace->names, function)->first };

	vec_each(task, &trace->tasks) {
		struct event end;

		summarizer.task = *task;
		summarizer.has_ended = false;
		end = task_stream_run(trace, *task,
				      (struct event_sink){ summarize_event, &summarizer });
		summarizer.has_ended = true;
		while (summarizer.depth)
			summarize_event(&summarizer, &end);
	}
	vec_free(&summarizer.matches);
	return summarizer.summary;
}

static bool is_call(const struct event *entry, struct call_id call)
{
	return entry->time == call.time && entry->function == call.function;
}

/* Whether the innermost of the first `count` frames is the caller's. */
static bool is_inside(const struct walk *walk, size_t count, struct call_id caller)
{
	const struct walk_frame *frame = walk_innermost(walk, caller.task, count);

	return frame ? is_call(&frame->entry, caller) : caller.function == UINT32_MAX;
}

struct callee_search {
	struct call_id caller, own, found;
	enum relation relation;
	bool has_found, has_passed_own;
	uint64_t longest;
};

static void take(struct callee_search *search, const struct event *entry)
{
	search->found = (struct call_id){ entry->time, search->caller.task, entry->function };
	search->has_found = true;
}

/* Returns whether the search is over. */
static bool consider_sibling(struct callee_search *search, const struct event *entry)
{
	bool is_own = is_call(entry, search->own);

	search->has_passed_own |= is_own || entry->time > search->own.time;
	if (search->relation == RELATION_PREVIOUS && search->has_passed_own)
		return true;
	if (is_own || (search->relation == RELATION_NEXT && !search->has_passed_own))
		return false;
	take(search, entry);
	return search->relation == RELATION_NEXT;
}

/* `count` is how many frames there are with the callee's own. */
static void consider_length(struct callee_search *search, const struct walk *walk, size_t count,
			    const struct event *exit)
{
	const struct event *entry = &walk->tasks[search->caller.task].frames.items[count - 1].entry;
	bool net = walk->map->trace->net;
	uint64_t duration = event_clock(exit, net) - event_clock(entry, net);

	if (search->has_found && duration <= search->longest)
		return;
	if (search->relation == RELATION_LONGEST_WAIT ?
		    !trace_is_wait(walk->map->trace, entry->function) ||
			    entry->time < search->caller.time :
		    entry->hidden || !entry_has_line(entry) ||
			    !is_inside(walk, count - 1, search->caller))
		return;
	search->longest = duration;
	take(search, entry);
}

static void search_callees(struct callee_search *search, struct walk *walk)
{
	const struct walk_task *task = &walk->tasks[search->caller.task];
	bool wants_longest = search->relation >= RELATION_LONGEST;
	struct event last = { 0 };

	for (const struct event *event; (event = walk_next(walk)); last = *event) {
		if (event->kind == EVENT_EXIT &&
		    is_call(&vec_last(&task->frames)->entry, search->caller))
			return;
		if (event->kind == EVENT_EXIT && wants_longest)
			consider_length(search, walk, task->frames.count, event);
		if (event->kind == EVENT_ENTRY && !wants_longest && !event->hidden &&
		    entry_has_line(event) && is_inside(walk, SIZE_MAX, search->caller) &&
		    consider_sibling(search, event))
			return;
	}
	for (size_t count = wants_longest && last.time ? task->frames.count : 0; count; count--)
		consider_length(search, walk, count, &last);
}

bool calls_find_callee(struct trace *trace, struct call_id caller, struct call_id own,
		       enum relation relation, struct call_id *found)
{
	struct chunk_map map = chunk_map_make(trace, caller.task);
	uint64_t from = relation == RELATION_NEXT ? own.time : caller.time;
	struct callee_search search;

	for (size_t chunks = 1;; chunks *= 4) {
		struct walk walk;

		if (relation == RELATION_PREVIOUS)
			from = chunk_map_back(&map, own.time, chunks);
		search = (struct callee_search){ caller, own, .relation = relation };
		walk_begin(&walk, &map, NULL, from);
		search_callees(&search, &walk);
		walk_end(&walk);
		if (relation != RELATION_PREVIOUS || search.has_found || from <= caller.time)
			break;
	}
	chunk_map_free(&map);
	*found = search.found;
	return search.has_found;
}

bool calls_find_wait(const struct trace *trace, uint32_t task, uint64_t time, struct wait *wait)
{
	struct wait_coverage coverage = { 0 };
	struct wait_clock *clock;
	bool is_found;

	clock = wait_clock_begin(trace, task, &coverage, time);
	wait_clock_read(clock, time);
	is_found = wait_clock_wait(clock) && wait_clock_wait(clock)->start <= time;
	if (is_found) {
		*wait = *wait_clock_wait(clock);
		wait->process = trace->catalog->tasks.items[task].process;
	}
	wait_clock_end(clock);
	return is_found;
}
