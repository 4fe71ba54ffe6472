#include "user/record/session/sampled_calls.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/text.h"

/* A snapshot should hold a call's end, but does not wait for that longer than this. */
#define PATIENCE SECOND

/* Stacks in a row count as one call if chance would give such a row more seldom than this. */
#define CHANCE 0.01

/* A function with a limit, in one task. A run is a row of stacks in which it may be one call. */
struct watched {
	uint32_t symbol;
	uint64_t limit;
	uint64_t stacks; /* all that it was in */
	uint64_t length; /* of the present run, in stacks; or 0 */
	uint64_t start, end, longest_sleep;
	size_t depth;
	bool is_reported;
};

struct sampled_task {
	VEC(struct watched) functions;
	uint64_t stacks;
	uint64_t switch_out; /* of the wait that goes on, or 0 */
	bool has_sleep_stack; /* the last stack is that wait's */
};

static const char *text_of(const struct sampled_calls *calls, uint32_t text)
{
	return text ? calls->catalog->texts.items[text - 1] : "";
}

static uint64_t limit_of(struct sampled_calls *calls, const struct sample_frame *frame)
{
	uint64_t limit = (uintptr_t)table_get(&calls->limits, frame->symbol);
	const char *symbol = text_of(calls, frame->symbol);
	char *name;

	if (limit || !frame->symbol)
		return limit ?: NEVER_SLOW;
	name = demangle(symbol, calls->demangling);
	limit = storage_spec_limit(
		calls->spec,
		&(struct subject){ name, symbol, text_file_name(text_of(calls, frame->module)) });
	table_put(&calls->limits, frame->symbol, (void *)limit);
	free(name);
	return limit;
}

/* A function that is in most stacks is in many in a row, however short its calls are. */
static bool is_one_call(const struct sampled_task *task, const struct watched *run)
{
	double chance = (double)(run->stacks - run->length + 1);
	double share = chance / (double)(task->stacks - run->length + 2);

	for (uint64_t i = 0; i < run->length && chance >= CHANCE; i++)
		chance *= share;
	return run->longest_sleep >= run->limit || chance < CHANCE;
}

static void judge(struct sampled_calls *calls, uint32_t number, const struct sampled_task *task,
		  struct watched *run)
{
	char *name;

	if (!run->length || run->is_reported || run->end - run->start < run->limit ||
	    !is_one_call(task, run))
		return;
	run->is_reported = true;
	name = demangle(text_of(calls, run->symbol), calls->demangling);
	calls->handler(
		calls->context, number, run->start, run->end,
		text_format("%s was on the stack for at least %.3f ms in task %u, from %llu.%09llu",
			    name, (double)(run->end - run->start) / MILLISECOND,
			    calls->catalog->tasks.items[number].id, run->start / SECOND,
			    run->start % SECOND));
	free(name);
}

static struct watched *watched_for(struct sampled_task *task, uint32_t symbol, uint64_t limit)
{
	vec_each(function, &task->functions)
		if (function->symbol == symbol)
			return function;
	vec_push(&task->functions, { symbol, limit });
	return vec_last(&task->functions);
}

static void extend_sleep(struct sampled_task *task, uint64_t start, uint64_t end)
{
	vec_each(run, &task->functions) {
		run->end = MAX(run->end, end);
		run->longest_sleep = MAX(run->longest_sleep, end - MIN(start, end));
	}
}

static void take_stack(struct sampled_calls *calls, uint32_t number, struct sampled_task *task,
		       uint64_t time, bool is_probed)
{
	const struct sample *sample = &calls->sample;
	size_t count = sample->frames.count;

	vec_each(run, &task->functions) {
		bool goes_on = run->length && run->depth < MIN(sample->kept, count) &&
			       sample->frames.items[count - 1 - run->depth].symbol == run->symbol;

		if (!goes_on && !is_probed)
			judge(calls, number, task, run);
		run->length = goes_on ? run->length + 1 : 0;
		run->stacks += goes_on;
		run->end = MAX(run->end, time);
	}
	task->stacks++;
	for (size_t depth = 0; depth < count; depth++) {
		const struct sample_frame *frame = &sample->frames.items[count - 1 - depth];
		uint64_t limit = limit_of(calls, frame);
		struct watched *run =
			limit == NEVER_SLOW ? NULL : watched_for(task, frame->symbol, limit);

		if (run && !run->length)
			*run = (struct watched){ frame->symbol,
						 limit,
						 run->stacks + 1,
						 1,
						 sample->wait_start ?: time,
						 time,
						 0,
						 depth };
	}
	task->has_sleep_stack = sample->wait_start && task->switch_out;
	if (sample->wait_start)
		extend_sleep(task, sample->wait_start, time);
}

static void free_task(void *task)
{
	vec_free(&((struct sampled_task *)task)->functions);
	free(task);
}

void sampled_calls_take(struct sampled_calls *calls, uint32_t number, const struct event *event,
			bool is_probed)
{
	struct sampled_task *task = table_obtain(&calls->tasks, number, sizeof(*task));

	if (event->kind == EVENT_TOPIC_INSTANT &&
	    (event->topic == TOPIC_SAMPLE || event->topic == TOPIC_WAIT_STACK)) {
		sample_get(event->values, calls->catalog->texts.count, &calls->sample);
		take_stack(calls, number, task, event->time, is_probed);
	} else if (event_is_switch(event) || event->kind == EVENT_LOST) {
		if (task->has_sleep_stack && event->kind == EVENT_SWITCH_IN)
			extend_sleep(task, task->switch_out, event->time);
		task->switch_out = event->kind == EVENT_SWITCH_OUT ? event->time : 0;
		task->has_sleep_stack = false;
	} else if (event->kind == EVENT_TASK_EXIT) {
		vec_each(run, &task->functions)
			judge(calls, number, task, run);
		free_task(table_remove(&calls->tasks, number));
	}
}

void sampled_calls_forget(struct sampled_calls *calls, uint32_t number)
{
	struct sampled_task *task = table_get(&calls->tasks, number);

	for (size_t i = 0; task && i < task->functions.count; i++)
		task->functions.items[i].is_reported = true;
}

void sampled_calls_check(struct sampled_calls *calls, uint64_t now)
{
	table_each(slot, &calls->tasks) {
		struct sampled_task *task = slot->value;

		if (task->has_sleep_stack && now != UINT64_MAX)
			extend_sleep(task, task->switch_out, now);
		vec_each(run, &task->functions)
			if (run->length && now > run->start + run->limit + PATIENCE)
				judge(calls, slot->key, task, run);
	}
}

void sampled_calls_free(struct sampled_calls *calls)
{
	table_clear(&calls->limits, NULL);
	table_clear(&calls->tasks, free_task);
	vec_free(&calls->sample.frames);
}
