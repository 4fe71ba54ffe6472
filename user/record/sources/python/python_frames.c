#include "user/record/sources/python/python_frames.h"

#include <sys/param.h>

#include "user/record/frames/track.h"
#include "user/record/frames/unwinds.h"
#include "user/record/sources/python/python_functions.h"

/* Above every stack. No native frame's address is odd. */
#define OUTERMOST_CFA (1ULL << 62 | 1)

/* Returns of functions that are not open must not take time in proportion to the stack. */
#define DEEPEST_SEARCH 1024

/* What Python's frames pass for among the native ones: a function that needs no thought. */
static struct function symbol = { .name = "" };
static struct module module = { .name = "", .functions = { &symbol, 1 }, .own_count = 1 };
static struct planned_function planned;
static struct plan plan = { &module, &planned };
static struct binary binary = { &module, .plan = &plan };

/*
 * Of a library, the calls that the program's own code makes are shown. In a process that was
 * running already, any outermost call may be one.
 */
static bool is_shown(const struct python_task *task, const struct python_function *function)
{
	const struct selection *selection = function->among->binaries->selection;

	if (!function->is_selected || function->is_own)
		return function->is_selected;
	if (selection->filter->no_library_calls || task->is_starting)
		return false;
	if (selection->nested_library_calls)
		return true;
	return task->frames.count ? vec_last(&task->frames)->function->is_own :
				    target_spec_is_given(&selection->target);
}

/* Only bytecode calls a builtin, so that also shows the end of a return that has no hook. */
static const struct frame *surviving_top(struct task *task, const struct python_function *callee)
{
	const struct frame *top;

	while ((top = task_top(task)) &&
	       (top->has_vanished || (callee->is_builtin && frame_plan(top)->bare_return)))
		task_close_to(task, task->stack->frames.count - 1, EXIT_UNOBSERVED);
	return top;
}

/* Python's frames need not be on the machine's stack. One ends with the native frame around it. */
void python_frames_open(struct task *task, struct python_function *function, struct event entry)
{
	const struct frame *top = surviving_top(task, function);
	struct python_frame frame = { function, task->stack->frames.count,
				      is_shown(&task->python, function) };

	task->python.is_starting &= !function->is_own;
	vec_push(&task->python.frames, frame);
	task_advance(task, entry.time);
	if (!frame.shown)
		return;
	entry.kind = EVENT_ENTRY;
	entry.function = python_function_number(function);
	task_emit(task, entry);
	vec_push(&task->stack->frames, { !top ? OUTERMOST_CFA : (top->cfa - 1) | 1,
					 .binary = &binary, .shown = entry.function });
}

static void close_innermost(struct task *task, struct event exit)
{
	const struct python_frame frame = task->python.frames.items[--task->python.frames.count];
	struct stack *stack = task->stack;

	if (!frame.shown || frame.place >= stack->frames.count ||
	    stack->frames.items[frame.place].binary != &binary)
		return;
	task_close_to(task, frame.place + 1, EXIT_UNOBSERVED);
	task_advance(task, exit.time);
	if (frame.unwound)
		unwinds_note_exit(task);
	exit.kind = EVENT_EXIT;
	exit.function = stack->frames.items[--stack->frames.count].shown;
	task_emit(task, exit);
}

void python_frames_abandon(struct task *task, size_t kept)
{
	while (task->python.frames.count > kept)
		close_innermost(task, (struct event){ .manner = EXIT_UNOBSERVED });
}

static bool fits(const struct python_function *open, const struct python_function *returning)
{
	return open == returning ||
	       (!returning->definition.line && !strcmp(open->name, returning->name) &&
		!strcmp(open->file, returning->file));
}

/* A builtin may return that was called before the hook was in place. */
static bool make_innermost(struct task *task, const struct python_function *function)
{
	size_t count = task->python.frames.count, least = count - MIN(count, DEEPEST_SEARCH);

	while (count && !fits(task->python.frames.items[count - 1].function, function))
		count = function->is_builtin || count == least ? 0 : count - 1;
	if (count)
		python_frames_abandon(task, count);
	return count;
}

void python_frames_close(struct task *task, const struct python_function *function,
			 struct event exit)
{
	if (make_innermost(task, function))
		close_innermost(task, exit);
}

void python_frames_unwind(struct task *task, const struct python_function *function, uint64_t time)
{
	if (!make_innermost(task, function))
		return;
	vec_last(&task->python.frames)->unwound = true;
	close_innermost(task, (struct event){ time });
}

void python_frames_apply(struct task *task, struct python_function *function, struct event event)
{
	if (event.kind == EVENT_ENTRY) {
		python_frames_open(task, function, event);
	} else if (event.kind == EVENT_EXIT) {
		python_frames_close(task, function, event);
	} else {
		python_frames_abandon(task, 0);
		task_advance(task, event.time);
		task_emit(task, event);
	}
}

void python_task_inherit(struct python_task *child, const struct python_task *parent)
{
	vec_append(&child->frames, parent->frames.items, parent->frames.count);
}

void python_task_clear(struct python_task *task)
{
	vec_free(&task->frames);
	vec_free(&task->found);
	vec_free(&task->body);
	task->is_starting = false;
}
