#include "user/view/tui/seek/walk.h"

#include <sys/param.h>

#include "user/model/merge.h"
#include "user/store/values.h"
#include "user/view/view.h"

/* A fold order is its sequence number, with an enum fold in these low bits. */
#define FOLD_BITS 2
#define FOLD_MASK ((1U << FOLD_BITS) - 1)

static uint64_t key_of(struct call_id call)
{
	return call.time ^ ((uint64_t)call.task << 32 | call.function) * 0x9e3779b97f4a7c15ULL;
}

void folds_set(struct folds *folds, struct call_id call, enum fold fold)
{
	table_put(&folds->orders, key_of(call), (void *)(++folds->count << FOLD_BITS | fold));
}

enum fold folds_get(const struct folds *folds, struct call_id call)
{
	return (uintptr_t)table_get(&folds->orders, key_of(call)) & FOLD_MASK;
}

void folds_clear(struct folds *folds)
{
	table_clear(&folds->orders, NULL);
	folds->count = 0;
}

/*
 * A chunk restates the frames that are open, but not their arguments, the net clock's debt, or that
 * one of their earlier callees has made them be shown.
 */
static bool can_seek(const struct trace *trace)
{
	const struct filter_spec *spec = filter_rules(trace->filter)->spec;

	return !trace->net && !filter_spec_has_conditions(spec) &&
	       !(filter_spec_actions(spec) & (ACTION_CALLER | ACTION_TRACE | ACTION_TIME));
}

struct chunk_map chunk_map_make(struct trace *trace, uint32_t only_task)
{
	struct chunk_map map = { trace, .can_seek = can_seek(trace) };

	vec_each(task, &trace->tasks) {
		size_t before = map.chunk_ends.count;

		if (only_task != NO_TASK && *task != only_task)
			continue;
		reader_add_chunk_ends(trace->reader, *task, &map.chunk_ends);
		vec_push(&map.tasks, *task);
		vec_push(&map.ends,
			 map.chunk_ends.count > before ? *vec_last(&map.chunk_ends) : UINT64_MAX);
	}
	vec_sort_by_key(&map.chunk_ends);
	return map;
}

void chunk_map_free(struct chunk_map *map)
{
	vec_free(&map->tasks);
	vec_free(&map->ends);
	vec_free(&map->chunk_ends);
}

uint64_t chunk_map_back(const struct chunk_map *map, uint64_t time, size_t chunks)
{
	uint64_t limit = MIN(time, map->trace->stop);
	size_t earlier = limit ? vec_rank(&map->chunk_ends, limit - 1) : 0;

	if (!map->can_seek || earlier < chunks ||
	    map->chunk_ends.items[earlier - chunks] < map->trace->start)
		return 0;
	return map->chunk_ends.items[earlier - chunks] + 1;
}

/* Of the tasks that have ended, the last may still decide whether a call gets one line or two. */
static index_vec tasks_at(const struct chunk_map *map, uint64_t from)
{
	index_vec tasks = { 0 };
	uint64_t last_end = 0;

	vec_each(end, &map->ends)
		last_end = *end < from && map->can_seek ? MAX(last_end, *end) : last_end;
	for (size_t i = 0; i < map->tasks.count; i++)
		if (map->ends.items[i] >= last_end)
			vec_push(&tasks, map->tasks.items[i]);
	return tasks;
}

enum fold walk_fold_of(const struct walk_frame *frame)
{
	return frame->order & FOLD_MASK;
}

/* The fold order that applies to a new frame. A hidden frame passes its caller's on. */
static uintptr_t order_for(const struct walk *walk, const struct walk_task *task,
			   const struct event *entry)
{
	const struct walk_frame *caller = task->frames.count ? vec_last(&task->frames) : NULL;
	uintptr_t handed = caller && walk_fold_of(caller) >= FOLD_CALLEES ? caller->order : 0, own;

	if (entry->hidden)
		return handed;
	own = (uintptr_t)table_get(
		&walk->folds->orders,
		key_of((struct call_id){ entry->time, walk->task, entry->function }));
	if (own >= handed)
		return own;
	return (handed & ~(uintptr_t)FOLD_MASK) |
	       ((handed & FOLD_MASK) == FOLD_CALLEES ? FOLD_CALL : FOLD_NOTHING);
}

static void apply(struct walk *walk, const struct event *event)
{
	struct walk_task *task = &walk->tasks[walk->task];

	if (event->kind == EVENT_ENTRY) {
		vec_push(&task->frames,
			 { *event,
			   walk->folds && walk->folds->count ? order_for(walk, task, event) : 0 });
		if (trace_is_wait(walk->map->trace, event->function))
			event_keep_values(&vec_last(&task->frames)->entry);
		else
			vec_last(&task->frames)->entry.values = NULL;
	} else if (event->kind == EVENT_EXIT && task->frames.count) {
		event_free_values(&task->frames.items[--task->frames.count].entry);
	} else if (event->kind == EVENT_TASK_NAME) {
		task->renaming = *event;
		task->renaming.hidden = task->is_renamed = true;
	}
}

/* Whether a fold hides the event. The call's backtrace, marks, renamings and task exits pass. */
static bool is_folded_away(struct walk_task *task, const struct event *event)
{
	if (!task->frames.count || walk_fold_of(vec_last(&task->frames)) != FOLD_CALL)
		return false;
	if (is_mark(event) || event->kind == EVENT_TASK_NAME || event->kind == EVENT_TASK_EXIT)
		return false;
	if (!task->skipped_depth &&
	    (event->kind == EVENT_EXIT ||
	     (event->kind == EVENT_TOPIC_INSTANT && event->topic == TOPIC_BACKTRACE)))
		return false;
	task->skipped_depth += (event->kind == EVENT_ENTRY) - (event->kind == EVENT_EXIT);
	vec_last(&task->frames)->has_skipped |= !event->hidden;
	return true;
}

static void step(struct walk *walk)
{
	if (walk->current)
		apply(walk, walk->current);
	do {
		if (walk->next == walk->end) {
			size_t count = merge_next(walk->merge, &walk->next, &walk->task);

			walk->current = NULL;
			if (!count)
				return;
			walk->end = walk->next + count;
		}
		walk->current = walk->next++;
	} while (is_folded_away(&walk->tasks[walk->task], walk->current));
}

static bool has_line(const struct event *event)
{
	if (event->kind == EVENT_ENTRY)
		return !event->hidden && entry_has_line(event);
	if (event->kind == EVENT_EXIT)
		return !event->hidden && event->manner != EXIT_REPLACED &&
		       event->manner != EXIT_UNSHOWN;
	return is_mark(event);
}

void walk_begin(struct walk *walk, const struct chunk_map *map, const struct folds *folds,
		uint64_t from)
{
	index_vec tasks = tasks_at(map, from);

	*walk = (struct walk){ map, folds,
			       merge_create_near(map->trace, &tasks, map->can_seek ? from : 0),
			       allocate_array(struct walk_task, map->trace->catalog->tasks.count),
			       .opening_task = NO_TASK };
	vec_free(&tasks);
	for (step(walk); walk->current && walk->current->time < from; step(walk)) {
		const struct event *event = walk->current;

		if (event->kind == EVENT_ENTRY && has_line(event))
			walk->opening_task = walk->task;
		else if (!event->hidden && event->kind != EVENT_ENTRY &&
			 !(event->kind == EVENT_TOPIC_INSTANT && event->topic == TOPIC_BACKTRACE))
			walk->opening_task = NO_TASK;
	}
}

const struct event *walk_next(struct walk *walk)
{
	if (walk->is_given && walk->current)
		step(walk);
	walk->is_given = true;
	return walk->current;
}

void walk_end(struct walk *walk)
{
	vec_each(number, &walk->map->tasks) {
		vec_each(frame, &walk->tasks[*number].frames)
			event_free_values(&frame->entry);
		vec_free(&walk->tasks[*number].frames);
	}
	free(walk->tasks);
	merge_free(walk->merge);
}

const struct walk_frame *walk_innermost(const struct walk *walk, uint32_t task, size_t count)
{
	const struct walk_frame *frames = walk->tasks[task].frames.items;

	for (count = MIN(count, walk->tasks[task].frames.count); count--;)
		if (!frames[count].entry.hidden)
			return &frames[count];
	return NULL;
}

uint64_t walk_count_back(const struct chunk_map *map, const struct folds *folds, uint64_t time,
			 size_t count)
{
	uint64_t *times = allocate_array(uint64_t, count), from = time, found = 0;

	for (size_t chunks = 1; from && !found; chunks *= 4) {
		const struct event *event;
		size_t seen = 0, at = 0;
		struct walk walk;

		from = chunk_map_back(map, time, chunks);
		walk_begin(&walk, map, folds, from);
		while ((event = walk_next(&walk)) && event->time < time) {
			if (!has_line(event))
				continue;
			times[at] = event->time;
			at = at + 1 < count ? at + 1 : 0;
			seen++;
		}
		walk_end(&walk);
		found = seen >= count ? times[at] : 0;
	}
	free(times);
	return found;
}
