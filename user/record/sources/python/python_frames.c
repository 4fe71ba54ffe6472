#include "user/record/sources/python/python_frames.h"

#include <sys/param.h>

/* Returns of functions that are not open must not take time in proportion to the stack. */
#define DEEPEST_SEARCH 1024

/*
 * Of a library, the calls that the program's own code makes are shown. In a process that was
 * running already, any outermost call may be one.
 */
static bool is_shown(const struct task *task, const struct python_function *function)
{
	const struct selection *selection = function->functions->binaries->selection;

	if (!function->is_selected || function->is_own)
		return function->is_selected;
	if (selection->filter->no_library_calls || task->is_starting_python)
		return false;
	if (selection->nested_library_calls)
		return true;
	return task->python.count ? vec_last(&task->python)->function->is_own :
				    target_spec_is_given(&selection->target);
}

void python_frames_open(struct task *task, struct python_function *function, struct event entry)
{
	bool shown = is_shown(task, function);

	task->is_starting_python &= !function->is_own;
	entry.kind = EVENT_ENTRY;
	entry.hidden = !shown;
	entry.function = shown ? python_function_number(function) : 0;
	task_input(task, INPUT_INTERPRETED_ENTRY, entry.time, .value = function->is_builtin,
		   .event = entry);
	vec_push(&task->python, { function, task->track.stack->frames.count - shown, shown });
}

static void close_innermost(struct task *task, struct event exit, bool is_unwound)
{
	const struct python_frame *frame = &task->python.items[--task->python.count];

	exit.kind = EVENT_EXIT;
	if (frame->shown)
		task_input(task, INPUT_INTERPRETED_EXIT, exit.time, .value = frame->place,
			   .event = exit, .is_unwound = is_unwound);
}

void python_frames_abandon(struct task *task, size_t kept)
{
	while (task->python.count > kept)
		close_innermost(task, (struct event){ .manner = EXIT_UNOBSERVED }, false);
}

static bool fits(const struct python_function *open, const struct python_function *returning)
{
	return open == returning || (!returning->line && !strcmp(open->name, returning->name) &&
				     !strcmp(open->file, returning->file));
}

/* A builtin may return that was called before the hook was in place. */
void python_frames_close(struct task *task, const struct python_function *function,
			 struct event exit, bool is_unwound)
{
	size_t count = task->python.count, least = count - MIN(count, DEEPEST_SEARCH);

	while (count && !fits(task->python.items[count - 1].function, function))
		count = function->is_builtin || count == least ? 0 : count - 1;
	if (!count)
		return;
	python_frames_abandon(task, count);
	close_innermost(task, exit, is_unwound);
}

void python_frames_take(struct task *task, const struct side_event *side)
{
	if (side->event.kind == EVENT_ENTRY) {
		python_frames_open(task, side->python, side->event);
	} else if (side->event.kind == EVENT_EXIT) {
		python_frames_close(task, side->python, side->event, false);
	} else {
		python_frames_abandon(task, 0);
		task_input(task, INPUT_MARK, side->event.time, .event = side->event);
	}
}
