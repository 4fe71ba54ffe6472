#include "user/model/waits/stack_at_time.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/store/task_reader.h"

#define MOST_CURSORS 128
#define KEPT_STEPS 1024 /* how far a cursor can go back */
#define LONGEST_WALK (1 << 17) /* two chunks of events; seeking is faster than going on */
#define BATCH 128

/* A task can wake others a little before its first event, and after its exit during teardown. */
#define TIME_BEFORE_START SECOND
#define TIME_AFTER_EXIT (10 * SECOND)

/* An event, with what is needed to undo it. */
struct step {
	uint64_t time;
	struct open_call call; /* of a renaming, `function` holds the name to swap in */
	uint8_t kind;
};

struct cursor {
	uint32_t task, name;
	struct task_reader *reader;
	uint64_t earliest; /* the time that it can go back to */
	uint64_t exit_time, last_use;
	VEC(struct open_call) calls;
	VEC(struct step) steps;
	size_t taken; /* how many of the steps have been applied */
};

struct known_task {
	uint64_t key; /* its id, and then its number */
	uint64_t exit_time; /* UINT64_MAX if it has none; 0 until it is asked for */
};

struct stack_at_time {
	struct trace *trace;
	VEC(struct known_task) tasks;
	VEC(struct cursor) cursors;
	uint64_t questions;
};

struct stack_at_time *stack_at_time_create(struct trace *trace)
{
	struct stack_at_time *stack_at_time = allocate(struct stack_at_time);

	stack_at_time->trace = trace;
	for (uint32_t i = 0; i < trace->catalog->tasks.count; i++)
		vec_push(&stack_at_time->tasks,
			 { (uint64_t)trace->catalog->tasks.items[i].id << 32 | i });
	vec_sort_by_key(&stack_at_time->tasks);
	return stack_at_time;
}

void stack_at_time_free(struct stack_at_time *stack_at_time)
{
	if (!stack_at_time)
		return;
	vec_each(cursor, &stack_at_time->cursors) {
		task_reader_end(cursor->reader);
		vec_free(&cursor->calls);
		vec_free(&cursor->steps);
	}
	vec_free(&stack_at_time->cursors);
	vec_free(&stack_at_time->tasks);
	free(stack_at_time);
}

static void seek(struct cursor *cursor, const struct trace *trace, uint32_t task, uint64_t time)
{
	if (cursor->reader)
		task_reader_end(cursor->reader);
	cursor->task = task;
	cursor->name = trace->catalog->tasks.items[task].name;
	cursor->reader = reader_begin_task(trace->reader, task);
	cursor->earliest = time;
	cursor->exit_time = cursor->calls.count = cursor->steps.count = cursor->taken = 0;
	task_reader_seek(cursor->reader, time);
}

static struct cursor *cursor_for(struct stack_at_time *stack_at_time, uint32_t task, uint64_t time)
{
	struct cursor *oldest = stack_at_time->cursors.items;

	vec_each(cursor, &stack_at_time->cursors) {
		if (cursor->task == task)
			return cursor;
		if (cursor->last_use < oldest->last_use)
			oldest = cursor;
	}
	if (stack_at_time->cursors.count < MOST_CURSORS) {
		vec_push(&stack_at_time->cursors, { 0 });
		oldest = vec_last(&stack_at_time->cursors);
	}
	seek(oldest, stack_at_time->trace, task, time);
	return oldest;
}

static void apply(struct cursor *cursor, struct step *step, bool is_forward)
{
	uint32_t name = cursor->name;

	if (step->kind == EVENT_TASK_NAME) {
		cursor->name = step->call.function;
		step->call.function = name;
	} else if (step->kind == EVENT_TASK_EXIT) {
		cursor->exit_time = is_forward ? step->time : 0;
	} else if ((step->kind == EVENT_ENTRY) == is_forward) {
		vec_push(&cursor->calls, step->call);
	} else {
		step->call = cursor->calls.items[--cursor->calls.count];
	}
}

/* Reads ahead; call it only once all steps are taken. Returns how many events it has read. */
static size_t read_steps(struct cursor *cursor)
{
	struct event events[BATCH];
	size_t count = task_reader_fill(cursor->reader, events, BATCH);

	if (cursor->steps.count >= 2 * (size_t)KEPT_STEPS) {
		struct step *kept = cursor->steps.items + cursor->steps.count - KEPT_STEPS;

		if (kept[-1].time > cursor->earliest)
			cursor->earliest = kept[-1].time;
		memmove(cursor->steps.items, kept, KEPT_STEPS * sizeof(*kept));
		cursor->taken = cursor->steps.count = KEPT_STEPS;
	}
	for (const struct event *event = events; event < events + count; event++) {
		uint32_t item = event->kind == EVENT_TASK_NAME ? event->value : event->function;

		if (event_is_frame(event) || event->kind == EVENT_TASK_NAME ||
		    event->kind == EVENT_TASK_EXIT)
			vec_push(&cursor->steps,
				 { event->time, { event->time, item }, event->kind });
	}
	return count;
}

/* Moves the cursor to `time`. Returns false if that would take more than `budget` events. */
static bool walk(struct cursor *cursor, uint64_t time, size_t budget)
{
	while (cursor->taken && cursor->steps.items[cursor->taken - 1].time > time)
		apply(cursor, &cursor->steps.items[--cursor->taken], false);
	for (size_t read = 0, count = 1; count; read += count) {
		for (; cursor->taken < cursor->steps.count; cursor->taken++) {
			if (cursor->steps.items[cursor->taken].time > time)
				return true;
			apply(cursor, &cursor->steps.items[cursor->taken], true);
		}
		if (read > budget)
			return false;
		count = read_steps(cursor);
	}
	return true;
}

struct position stack_at_time_at(struct stack_at_time *stack_at_time, uint32_t task, uint64_t time)
{
	struct cursor *cursor = cursor_for(stack_at_time, task, time);

	cursor->last_use = ++stack_at_time->questions;
	progress_mute(true);
	if (time < cursor->earliest || !walk(cursor, time, LONGEST_WALK)) {
		seek(cursor, stack_at_time->trace, task, time);
		walk(cursor, time, SIZE_MAX);
	}
	progress_mute(false);
	return (struct position){ cursor->calls.items, cursor->calls.count,
				  stack_at_time->trace->catalog->texts.items[cursor->name],
				  cursor->exit_time };
}

/* Ids are reused, so this is the last task with the id that had begun by then. */
uint32_t stack_at_time_task(struct stack_at_time *stack_at_time, const struct party *party,
			    uint64_t time)
{
	const struct catalog_task *tasks = stack_at_time->trace->catalog->tasks.items;
	size_t rank = vec_rank(&stack_at_time->tasks, (uint64_t)party->id << 32 | UINT32_MAX);
	uint32_t found = NO_TASK;
	struct known_task *known;

	if (!party->id || (party->kind != PARTY_TASK && party->kind != PARTY_SOFTIRQ))
		return NO_TASK;
	while (rank && stack_at_time->tasks.items[rank - 1].key >> 32 == party->id &&
	       (found == NO_TASK || tasks[found].start > time))
		found = (uint32_t)stack_at_time->tasks.items[--rank].key;
	if (found == NO_TASK || tasks[found].start > time + TIME_BEFORE_START)
		return NO_TASK;
	if (time - MIN(tasks[found].start, time) <= TIME_AFTER_EXIT)
		return found;
	known = &stack_at_time->tasks.items[rank];
	if (!known->exit_time)
		known->exit_time =
			stack_at_time_at(stack_at_time, found, UINT64_MAX).exit_time ?: UINT64_MAX;
	return time - TIME_AFTER_EXIT > known->exit_time ? NO_TASK : found;
}

/* The standard libraries of these languages are compiled into the program. */
bool function_is_own(struct trace *trace, uint32_t number)
{
	static const char *const runtimes[] = { "std::*",  "__gnu_cxx::*", "__gthread_*",
						"core::*", "alloc::*",	   "runtime.*",
						"sync.*",  "syscall.*",	   "internal/*",
						NULL };
	const struct catalog_function *function = &trace->catalog->functions.items[number];

	return !function->library_call && !function->in_kernel && !function->is_wait &&
	       !text_in_list(trace_name(trace, number), runtimes);
}

char *calls_text(struct trace *trace, const struct open_call *calls, size_t depth)
{
	const char *own = NULL, *library = NULL;

	while (depth-- && !own) {
		uint32_t function = calls[depth].function;
		const char *name = trace_name(trace, function);

		if (function_is_own(trace, function))
			own = name;
		else if (!trace_is_wait(trace, function) &&
			 !trace->catalog->functions.items[function].in_kernel)
			library = name;
	}
	if (own && library)
		return text_format("%s > %s", own, library);
	return own || library ? text_copy(own ?: library) : NULL;
}

static char *culprit_text(struct stack_at_time *stack_at_time, const struct wait *wait,
			  bool with_id)
{
	struct party party = *wait_culprit(wait);
	uint32_t task = stack_at_time_task(stack_at_time, &party, wait->woken);
	char *who, *where, *text;
	struct position position;

	if (task == NO_TASK)
		return party_text(&party, with_id);
	position = stack_at_time_at(stack_at_time, task, wait->woken);
	party = (struct party){ PARTY_TASK, party.id, position.task_name };
	who = party_text(&party, with_id);
	where = calls_text(stack_at_time->trace, position.calls, position.depth);
	if (position.exit_time)
		text = text_format("%s as it exited", who);
	else
		text = where ? text_format("%s in %s", who, where) : text_copy(who);
	free(who);
	free(where);
	return text;
}

char *stack_at_time_culprit(struct stack_at_time *stack_at_time, const struct wait *wait,
			    bool with_id)
{
	char *culprit = culprit_text(stack_at_time, wait, with_id),
	     *signal = wait_signal_text(wait);
	char *text = culprit ? text_format("%s%s", culprit, signal) : NULL;

	free(signal);
	free(culprit);
	return text;
}
