#include "user/model/filter.h"

#include "user/base/text.h"
#include "user/model/time_filter.h"

#define UNLIMITED UINT32_MAX

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_NONE,
	VERDICT_ONLY,
	VERDICT_NEVER,
};

struct filter {
	struct filter_spec *spec;
	const struct catalog *catalog;
	enum demangling demangling;
	VEC(uint8_t) verdicts; /* by function */
	uint32_t depth;
	bool reading, net;
};

struct scope {
	uint32_t levels; /* how many are left for the frame's callees */
	bool in_shown; /* it or a caller is shown */
	bool barred; /* by -N, which no -F inside it undoes */
	bool hidden;
};

struct task_filter {
	struct filter *filter;
	VEC(struct scope) scopes; /* one for the task, and one for each open frame */
	bool hides_switch; /* the last switch out was not wanted */
	struct time_filter time_filter;
	struct event_sink next;
};

struct filter *filter_create(struct filter_spec *spec, const struct catalog *catalog,
			     enum demangling demangling)
{
	struct filter *filter = allocate(struct filter);

	filter->spec = spec;
	filter->catalog = catalog;
	filter->demangling = demangling;
	filter->depth = spec->depth ?: UNLIMITED;
	return filter;
}

void filter_free(struct filter *filter)
{
	if (filter)
		vec_free(&filter->verdicts);
	free(filter);
}

void filter_use_for_reading(struct filter *filter, bool net)
{
	filter->reading = true;
	filter->net = net;
}

static bool function_matches(const struct filter *filter, uint32_t number, pattern_vec *patterns)
{
	const struct catalog_function *function = &filter->catalog->functions.items[number];
	const char *module = filter->catalog->modules.items[function->module].path;
	char *name;
	bool matches;

	if (!patterns->count)
		return false;
	name = demangle(function->symbol, filter->demangling);
	matches = patterns_match(patterns,
				 &(struct subject){ name, function->symbol, text_file_name(module),
						    function->library_call });
	free(name);
	return matches;
}

static const struct pattern *first_unmatched(const pattern_vec *patterns)
{
	vec_each(pattern, patterns)
		if (!pattern->matched)
			return pattern;
	return NULL;
}

const struct pattern *filter_find_unmatched(const struct filter *filter, pattern_vec *patterns)
{
	for (size_t i = 0; i < filter->catalog->functions.count && first_unmatched(patterns); i++)
		function_matches(filter, i, patterns);
	return first_unmatched(patterns);
}

static enum verdict judge(const struct filter *filter, uint32_t function)
{
	bool only = function_matches(filter, function, &filter->spec->only);

	if (function_matches(filter, function, &filter->spec->never))
		return VERDICT_NEVER;
	return only ? VERDICT_ONLY : VERDICT_NONE;
}

static enum verdict verdict_on(struct filter *filter, uint32_t function)
{
	while (filter->verdicts.count <= function)
		vec_push(&filter->verdicts, VERDICT_UNKNOWN);
	if (filter->verdicts.items[function] == VERDICT_UNKNOWN)
		filter->verdicts.items[function] = judge(filter, function);
	return filter->verdicts.items[function];
}

static struct scope scope_of_call(struct filter *filter, struct scope caller, uint32_t number)
{
	const struct catalog_function *function = &filter->catalog->functions.items[number];
	enum verdict verdict = caller.barred ? VERDICT_NEVER : verdict_on(filter, number);
	uint32_t levels = verdict == VERDICT_ONLY ? filter->depth : caller.levels;
	bool hidden = function->is_wait ? !caller.in_shown :
					  filter->spec->no_library_calls && function->library_call;

	if (verdict == VERDICT_NEVER || !levels)
		return (struct scope){ .barred = verdict == VERDICT_NEVER,
				       .hidden = true,
				       .in_shown = caller.in_shown };
	if (function->size < filter->spec->smallest && !function->is_wait &&
	    (filter->reading || !function->library_call))
		return (struct scope){ .levels = levels,
				       .hidden = true,
				       .in_shown = caller.in_shown };
	return (struct scope){
		.levels = levels == UNLIMITED ? levels : levels - 1,
		.hidden = hidden,
		.in_shown = caller.in_shown || !hidden,
	};
}

bool filter_wants_switch(const struct filter *filter, enum switch_manner manner)
{
	const struct filter_spec *spec = filter->spec;

	return !spec->no_events && !spec->no_schedule &&
	       !(spec->no_preemption && manner == SWITCH_PREEMPTED);
}

/* As in uftrace, filters on functions apply to events when reading, but not when recording. */
static bool hides_note(const struct task_filter *task, const struct event *note)
{
	if (note->kind != EVENT_TASK_NAME && note->kind != EVENT_TASK_EXIT)
		return false;
	return note->hidden || task->filter->spec->no_events ||
	       (task->filter->reading && !vec_last(&task->scopes)->levels);
}

static void put_event(void *context, const struct event *given)
{
	struct task_filter *task = context;
	struct event event = *given;
	bool is_frame = event.kind == EVENT_ENTRY || event.kind == EVENT_EXIT;

	if (event.kind == EVENT_ENTRY) {
		vec_push(&task->scopes,
			 scope_of_call(task->filter, *vec_last(&task->scopes), event.function));
		event.hidden = vec_last(&task->scopes)->hidden;
	} else if (event.kind == EVENT_EXIT) {
		if (task->scopes.count == 1)
			return;
		event.hidden = task->scopes.items[--task->scopes.count].hidden;
	} else if (event_is_switch(&event)) {
		if (event.kind == EVENT_SWITCH_OUT)
			task->hides_switch = !filter_wants_switch(task->filter, event.manner);
		if (task->hides_switch)
			return;
	} else {
		event.hidden = hides_note(task, &event);
	}
	if (!is_frame || !event.hidden || task->filter->reading)
		task->next.put(task->next.context, &event);
}

struct task_filter *filter_begin_task(struct filter *filter, struct event_sink output)
{
	struct task_filter *task = allocate(struct task_filter);
	const struct filter_spec *spec = filter->spec;

	task->filter = filter;
	vec_push(&task->scopes, (struct scope){ .levels = spec->only.count ? 0 : filter->depth });
	task->time_filter = (struct time_filter){ spec->shortest, filter->net, output };
	task->next = output;
	if (spec->shortest)
		task->next = (struct event_sink){ time_filter_put, &task->time_filter };
	return task;
}

struct event_sink task_filter_sink(struct task_filter *task)
{
	const struct filter_spec *spec = task->filter->spec;

	if (spec->only.count || spec->never.count || spec->depth || spec->no_library_calls ||
	    spec->no_events || spec->smallest || spec->no_schedule || spec->no_preemption)
		return (struct event_sink){ put_event, task };
	return task->next;
}

void task_filter_advance(struct task_filter *task, uint64_t now)
{
	time_filter_advance(&task->time_filter, now);
}

void task_filter_end(struct task_filter *task)
{
	time_filter_end(&task->time_filter);
	vec_free(&task->scopes);
	free(task);
}
