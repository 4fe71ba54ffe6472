#include "user/view/tui/seek/line_scan.h"

#include "user/view/text/replay.h"

struct scanner_state {
	struct line_scan *scan;
	uint64_t from;
	struct output *output;
	struct walk walk;
	const struct event *event; /* that the replay is being given; or NULL */
	struct scanned_line line; /* that is being written, if `counts` */
	bool counts, has_counted, has_enough;
};

/* Behind the last line comes the list of the frames that are still open, which is left out. */
static void end_line(struct scanner_state *state)
{
	char *text = output_take(state->output, NULL);

	if (!state->counts || state->has_enough)
		return;
	*strchrnul(text, '\n') = 0;
	state->line.text = text;
	state->has_enough = !state->scan->visit(state->scan->context, &state->line);
}

/* The open frame of an entry or an exit. An entry's line is deferred, so its frame is open. */
static const struct walk_frame *frame_of(const struct walk_task *task, const struct event *event)
{
	if (!event_is_frame(event))
		return NULL;
	for (size_t i = task->frames.count; i--;) {
		const struct event *entry = &task->frames.items[i].entry;

		if (entry->function == event->function &&
		    (event->kind == EVENT_EXIT || entry->time == event->time))
			return &task->frames.items[i];
	}
	return NULL;
}

static struct call_id name_of(const struct walk_frame *frame, uint32_t task, uint64_t otherwise)
{
	return frame ? (struct call_id){ frame->entry.time, task, frame->entry.function } :
		       (struct call_id){ otherwise, task, UINT32_MAX };
}

/* Whether anything is inside a folded call is known only once its exit has come. */
static bool is_folded(const struct scanner_state *state, uint32_t task,
		      const struct walk_frame *frame)
{
	bool has_ended =
		state->event && state->event->kind == EVENT_EXIT && state->walk.task == task;

	return frame && walk_fold_of(frame) == FOLD_CALL && (frame->has_skipped || !has_ended) &&
	       !trace_is_wait(state->scan->map->trace, frame->entry.function);
}

static bool begin_line(void *context, uint32_t number, size_t depth, const struct event *event)
{
	struct scanner_state *state = context;
	const struct walk_task *task = &state->walk.tasks[number];
	const struct walk_frame *frame;
	struct line_key last = state->line.at;

	end_line(state);
	state->counts = event->time >= state->from;
	if (!state->counts)
		return false;
	frame = frame_of(task, event);
	state->line = (struct scanned_line){
		{ event->time, state->has_counted && last.time == event->time ? last.rank + 1 : 0 },
		name_of(frame, number, event->time),
		name_of(walk_innermost(&state->walk, number,
				       frame ? (size_t)(frame - task->frames.items) : SIZE_MAX),
			number, 0),
		depth,
		event->kind == EVENT_EXIT,
		is_folded(state, number, frame),
	};
	state->has_counted = true;
	return true;
}

static void restate_task(struct replay *replay, const struct walk *walk, uint32_t number)
{
	const struct walk_task *task = &walk->tasks[number];

	if (task->is_renamed)
		replay_put(replay, number, &task->renaming, 1);
	vec_each(frame, &task->frames)
		replay_put(replay, number, &frame->entry, 1);
}

/* Gives the replay the frames that are open at the start, the last perhaps awaiting its exit. */
static void restate(struct replay *replay, const struct walk *walk)
{
	vec_each(task, &walk->map->tasks)
		if (*task != walk->opening_task)
			restate_task(replay, walk, *task);
	replay_hurry(replay, UINT64_MAX);
	if (walk->opening_task != NO_TASK)
		restate_task(replay, walk, walk->opening_task);
}

bool line_scan_run(struct line_scan *scan, uint64_t from)
{
	struct scanner_state state = { scan, from, output_open_memory() };
	struct replay *replay;

	state.output->colored = scan->is_colored;
	replay = replay_begin(scan->map->trace, scan->request, state.output, &scan->findings);
	replay_watch(replay, (struct line_watcher){ begin_line, &state });
	walk_begin(&state.walk, scan->map, scan->folds, from);
	restate(replay, &state.walk);
	while (!state.has_enough && (state.event = walk_next(&state.walk)))
		replay_put(replay, state.walk.task, state.event, 1);
	replay_end(replay);
	end_line(&state);
	walk_end(&state.walk);
	output_close(state.output);
	return !state.has_enough;
}
