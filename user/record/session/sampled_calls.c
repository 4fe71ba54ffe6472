#include "user/record/session/sampled_calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/range.h"
#include "user/base/text.h"

/* A snapshot should hold a call's end, but does not wait for that longer than this. */
#define PATIENCE SECOND

/* Stacks in a row count as one call if chance would give such a row more seldom than this. */
#define CHANCE 0.01
#define CHANCE_OF_CALLEE 0.0001 /* there are many more of those */

/* So many stacks in a row that could not be unwound, as amid a probed instruction, end no run. */
#define MOST_STRAYS 4

#define NO_OWNER UINT32_MAX

/* A row of a task's stacks that share a frame, which may be one call. */
struct run {
	uint32_t symbol;
	uint32_t owner; /* the depth of the nearest run that has a limit, which may be this one */
	uint64_t limit; /* that one's */
	uint64_t length; /* in stacks */
	uint64_t start, longest_sleep;
	struct range proven; /* of an owner: a stretch that was one call, and past the limit */
	bool is_reported;
};

struct sampled_task {
	VEC(struct run) runs; /* by depth */
	struct table counts; /* by symbol: the stacks that had it at or inside an owner */
	uint64_t stacks, strays, end;
	uint64_t switch_out; /* of the wait that goes on, or 0 */
	const char *entered; /* what a probe has seen called since the last stack */
	bool has_sleep_stack; /* the last stack is that wait's */
};

/* A function that has a limit, or not. */
struct watched {
	uint64_t limit;
	uint64_t alike, unlike; /* pairs of stacks that probes showed to be different calls */
};

static const char *text_of(const struct sampled_calls *calls, uint32_t text)
{
	return text ? calls->catalog->texts.items[text - 1] : "";
}

static uint64_t limit_of(struct sampled_calls *calls, const struct sample_frame *frame)
{
	struct watched *function =
		table_obtain(&calls->functions, frame->symbol, sizeof(*function));
	const char *symbol = text_of(calls, frame->symbol);
	char *name;

	if (function->limit || !frame->symbol)
		return function->limit ?: NEVER_SLOW;
	name = demangle(symbol, calls->demangling);
	function->limit = storage_spec_limit(
		calls->spec,
		&(struct subject){ name, symbol, text_file_name(text_of(calls, frame->module)) });
	free(name);
	return function->limit;
}

static uint64_t count_of(const struct sampled_task *task, const struct run *run)
{
	return (uintptr_t)table_get(&task->counts, run->symbol);
}

/*
 * A function that is in most stacks is in many in a row, however short its calls are. So is one
 * that a loop calls with the same registers each time.
 */
static bool is_one_call(const struct sampled_calls *calls, const struct sampled_task *task,
			const struct run *run)
{
	const struct watched *function = table_get(&calls->functions, run->symbol);
	double chance = (double)(count_of(task, run) - run->length + 1);
	double share = chance / (double)(task->stacks - run->length + 2);

	for (uint64_t i = 0; i < run->length && chance >= CHANCE; i++)
		chance *= share;
	return run->longest_sleep >= run->limit ||
	       (chance < CHANCE && function->alike <= MAX(function->unlike, 1));
}

/* Whether its owner's other stacks have it so seldom, by Laplace's rule of succession. */
static bool is_rare_callee(const struct sampled_task *task, const struct run *run)
{
	uint64_t hits = count_of(task, run) - run->length;
	uint64_t others = count_of(task, &task->runs.items[run->owner]) - run->length;
	double chance = (double)hits + 1;

	for (uint64_t i = 1; i < run->length && chance >= CHANCE_OF_CALLEE && hits < others; i++)
		chance *= (double)(hits + i) / (double)(others + i + 1);
	return run->longest_sleep >= run->limit || chance < CHANCE_OF_CALLEE;
}

static void report(struct sampled_calls *calls, uint32_t number, struct run *run)
{
	char *name = demangle(text_of(calls, run->symbol), calls->demangling);
	struct range call = run->proven;

	run->is_reported = true;
	calls->handler(
		calls->context, number, call.start, call.end,
		text_format("%s was on the stack for at least %.3f ms in task %u, from %llu.%09llu",
			    name, (double)(call.end - call.start) / MILLISECOND,
			    calls->catalog->tasks.items[number].id, call.start / SECOND,
			    call.start % SECOND));
	free(name);
}

/* Call this for the inner runs first. Returns false if a slow call may go unreported. */
static bool judge(struct sampled_calls *calls, uint32_t number, struct sampled_task *task,
		  size_t depth)
{
	struct run *run = &task->runs.items[depth];
	struct run *owner = run->owner == NO_OWNER ? NULL : &task->runs.items[run->owner];

	if (!owner || owner->is_reported || task->end - run->start < run->limit)
		return true;
	if (run == owner ? is_one_call(calls, task, run) : is_rare_callee(task, run))
		owner->proven = (struct range){ run->start, task->end };
	if (run == owner && run->proven.end)
		report(calls, number, run);
	return run != owner || run->is_reported;
}

static void end_runs(struct sampled_calls *calls, uint32_t number, struct sampled_task *task,
		     size_t kept, bool is_probed)
{
	for (; task->runs.count > kept; task->runs.count--)
		calls->doubts += !is_probed && !judge(calls, number, task, task->runs.count - 1);
}

static void extend_sleep(struct sampled_task *task, uint64_t start, uint64_t end)
{
	task->end = MAX(task->end, end);
	vec_each(run, &task->runs)
		run->longest_sleep = MAX(run->longest_sleep, end - MIN(start, end));
}

/* How many of the task's runs go on in the new stack. */
static size_t count_going_on(struct sampled_calls *calls, const struct sampled_task *task)
{
	const struct sample *sample = &calls->sample;
	size_t depth = 0;

	for (; depth < MIN(task->runs.count, sample->frames.count); depth++) {
		const struct run *run = &task->runs.items[depth];

		if (run->symbol != (vec_last(&sample->frames) - depth)->symbol)
			break;
		if (task->entered && run->owner == depth &&
		    !strcmp(task->entered, text_of(calls, run->symbol))) {
			struct watched *function = table_get(&calls->functions, run->symbol);

			function->alike += depth < sample->kept;
			function->unlike += depth >= sample->kept;
			break;
		}
	}
	return MIN(depth, sample->kept);
}

static void begin_run(struct sampled_calls *calls, struct sampled_task *task, uint64_t time)
{
	const struct sample_frame *frame = vec_last(&calls->sample.frames) - task->runs.count;
	struct run run = { frame->symbol, task->runs.count, limit_of(calls, frame), .start = time };

	if (run.limit == NEVER_SLOW) {
		run.owner = task->runs.count ? vec_last(&task->runs)->owner : NO_OWNER;
		run.limit = task->runs.count ? vec_last(&task->runs)->limit : NEVER_SLOW;
	}
	vec_push(&task->runs, run);
}

static void take_stack(struct sampled_calls *calls, uint32_t number, struct sampled_task *task,
		       uint64_t time, bool is_probed)
{
	const struct sample *sample = &calls->sample;

	end_runs(calls, number, task, count_going_on(calls, task), is_probed);
	while (task->runs.count < sample->frames.count)
		begin_run(calls, task, sample->wait_start ?: time);
	vec_each(run, &task->runs) {
		run->length++;
		if (run->owner != NO_OWNER)
			table_put(&task->counts, run->symbol, (void *)(count_of(task, run) + 1));
	}
	task->stacks++;
	task->end = MAX(task->end, time);
	task->entered = NULL;
	task->has_sleep_stack = sample->wait_start && task->switch_out;
	if (sample->wait_start)
		extend_sleep(task, sample->wait_start, time);
}

static void free_task(void *item)
{
	struct sampled_task *task = item;

	vec_free(&task->runs);
	table_clear(&task->counts, NULL);
	free(task);
}

void sampled_calls_take(struct sampled_calls *calls, uint32_t number, const struct event *event,
			bool is_probed)
{
	struct sampled_task *task = table_obtain(&calls->tasks, number, sizeof(*task));

	if (event->kind == EVENT_TOPIC_INSTANT &&
	    (event->topic == TOPIC_SAMPLE || event->topic == TOPIC_WAIT_STACK)) {
		sample_get(event->values, calls->catalog->texts.count, &calls->sample);
		task->strays = calls->sample.frames.count > 1 ? 0 : task->strays + 1;
		if (!task->strays || task->strays > MOST_STRAYS)
			take_stack(calls, number, task, event->time, is_probed);
	} else if (event_is_switch(event) || event->kind == EVENT_LOST) {
		if (task->has_sleep_stack && event->kind == EVENT_SWITCH_IN)
			extend_sleep(task, task->switch_out, event->time);
		task->switch_out = event->kind == EVENT_SWITCH_OUT ? event->time : 0;
		task->has_sleep_stack = false;
	} else if (event->kind == EVENT_TASK_EXIT) {
		end_runs(calls, number, task, 0, false);
		free_task(table_remove(&calls->tasks, number));
	}
}

void sampled_calls_note_entry(struct sampled_calls *calls, uint32_t number, uint32_t function)
{
	struct sampled_task *task = table_get(&calls->tasks, number);

	if (task)
		task->entered = calls->catalog->functions.items[function].symbol;
}

void sampled_calls_forget(struct sampled_calls *calls, uint32_t number)
{
	struct sampled_task *task = table_get(&calls->tasks, number);

	for (size_t i = 0; task && i < task->runs.count; i++)
		task->runs.items[i].is_reported = true;
}

void sampled_calls_check(struct sampled_calls *calls, uint64_t now)
{
	table_each(slot, &calls->tasks) {
		struct sampled_task *task = slot->value;

		if (now == UINT64_MAX)
			end_runs(calls, slot->key, task, 0, false);
		else if (task->has_sleep_stack)
			extend_sleep(task, task->switch_out, now);
		for (size_t depth = task->runs.count; depth--;) {
			const struct run *run = &task->runs.items[depth];

			if (run->owner != NO_OWNER &&
			    now > task->runs.items[run->owner].start + run->limit + PATIENCE)
				judge(calls, slot->key, task, depth);
		}
	}
}

void sampled_calls_warn_of_doubts(const struct sampled_calls *calls)
{
	if (calls->doubts)
		notice("--snapshot-on took %" PRIu64
		       " long row%s of samples for many short calls; a slow call among those was missed unless it had a callee or a wait of its own",
		       calls->doubts, text_plural(calls->doubts));
}

void sampled_calls_free(struct sampled_calls *calls)
{
	table_clear(&calls->functions, free);
	table_clear(&calls->tasks, free_task);
	vec_free(&calls->sample.frames);
}
