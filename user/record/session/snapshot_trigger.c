#include "user/record/session/snapshot_trigger.h"

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"

static uint64_t work_out_limit(const struct slow_calls *calls, uint32_t number)
{
	const struct catalog_function *function = &calls->catalog->functions.items[number];
	char *name = demangle(function->symbol, calls->demangling);
	struct subject subject = details_subject(calls->details, number, name, calls->demangling);
	uint64_t limit = storage_spec_limit(calls->spec, &subject);

	free(name);
	return limit;
}

static uint64_t limit_of(struct slow_calls *calls, uint32_t function)
{
	while (calls->limits.count <= function)
		vec_push(&calls->limits, 0);
	if (!calls->details)
		calls->details = details_create(calls->catalog);
	if (!calls->limits.items[function])
		calls->limits.items[function] = work_out_limit(calls, function);
	return calls->limits.items[function];
}

uint64_t slow_calls_examine(struct slow_calls *calls, uint32_t task, const struct event *event)
{
	uint64_t limit = event_is_frame(event) ? limit_of(calls, event->function) : NEVER_SLOW,
		 start;
	VEC(uint64_t) *stack;

	if (event->kind == EVENT_TASK_EXIT)
		vec_delete(table_remove(&calls->stacks, task));
	if (limit == NEVER_SLOW)
		return 0;
	stack = table_obtain(&calls->stacks, task, sizeof(*stack));
	if (event->kind == EVENT_ENTRY) {
		/* A call that was found on the stack has lasted at least since then. */
		vec_push(stack, event->manner == ENTRY_INHERITED ? 0 : event->time);
		return 0;
	}
	start = stack->count ? stack->items[--stack->count] : 0;
	return event->time > start && event->time - start >= limit ? start : 0;
}

bool slow_calls_is_open(const struct slow_calls *calls, uint32_t task)
{
	const VEC(uint64_t) *stack = table_get(&calls->stacks, task);

	return stack && stack->count;
}

char *slow_calls_describe(const struct slow_calls *calls, uint32_t task, const struct event *exit,
			  uint64_t entry_time)
{
	char *name =
		demangle(calls->catalog->functions.items[exit->function].symbol, calls->demangling);
	char *text = text_format("%s took %s%.3f ms in task %u, from %llu.%09llu", name,
				 exit->manner == EXIT_UNOBSERVED ? "at least " : "",
				 (double)(exit->time - entry_time) / MILLISECOND,
				 calls->catalog->tasks.items[task].id, entry_time / SECOND,
				 entry_time % SECOND);

	free(name);
	return text;
}

void slow_calls_warn_of_unseen(const struct slow_calls *calls)
{
	vec_each(pattern, &calls->spec->slow_functions)
		if (!pattern->matched)
			notice("--snapshot-on '%s' matched no call that was recorded; "
			       "check the name, and the filters",
			       pattern->text);
}

void slow_calls_free(struct slow_calls *calls)
{
	table_clear(&calls->stacks, vec_delete);
	vec_free(&calls->limits);
	if (calls->details)
		details_free(calls->details);
}
