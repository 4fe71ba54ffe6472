#include "user/record/engines/mcount/python_hook.h"

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/engines/mcount/python_values.h"
#include "user/record/sources/python/python_frames.h"

#define LARGEST_BODY (1 << 16)
#define DEEPEST_FOUND (1 << 20)
#define MOST_VERSIONS 100

struct python {
	struct tasks *tasks;
	struct python_session *shared;
	struct python_functions functions;
	struct table by_number; /* the hook's */
	struct value_builder builder;
	char *version; /* of the last interpreter that started */
	size_t listed_versions;
};

static void report_native_options(const struct selection *selection)
{
	if (selection->watches.watches_cpu ||
	    filter_spec_actions(selection->filter) & (ACTION_READ_FAULTS | ACTION_READ_MEMORY))
		notice("read= and -W act only at native calls, and not at Python's");
	if (selection->max_overhead)
		notice("--max-overhead does not bound the cost of Python's calls");
}

struct python *python_create(struct tasks *tasks, struct python_session *shared)
{
	const struct selection *selection = tasks->binaries->selection;
	struct python *python;

	if (!selection->python)
		return NULL;
	report_native_options(selection);
	python = allocate(struct python);
	*python = (struct python){ tasks, shared, .functions = { tasks->binaries } };
	shared->wanted = true;
	shared->wants_values = selection_wants_values(selection);
	return python;
}

void python_free(struct python *python)
{
	if (!python)
		return;
	python_functions_free(&python->functions);
	table_clear(&python->by_number, NULL);
	value_builder_free(&python->builder);
	free(python->version);
	free(python);
}

static const char *scan_padded(struct scanner *body)
{
	const char *text = scan_text(body);

	scan_part(body, scan_left(body) % sizeof(uint64_t));
	return text;
}

static void take_start(struct python *python, struct task *task, struct scanner body)
{
	const char *whole = scan_padded(&body), *folder = scan_padded(&body);
	char *version = text_make_printable(text_copy_part(whole, strcspn(whole, " ")));

	if ((!python->version || strcmp(python->version, version) != 0) &&
	    python->listed_versions++ < MOST_VERSIONS)
		catalog_add_fact(python->tasks->binaries->catalog, "python", "%s", version);
	free(python->version);
	python->version = version;
	python_functions_add_program(&python->functions, folder, scan_padded(&body));
	task->is_starting_python = true;
}

static void take_definition(struct python *python, uint64_t number, struct scanner body)
{
	uint64_t word = scan_fixed(&body, sizeof(word));
	const char *module = scan_padded(&body), *name = scan_padded(&body);
	const char *file = scan_padded(&body);
	struct python_function *function;

	if (body.overrun)
		return;
	function =
		python_functions_define(&python->functions, word, word >> 32, module, name, file);
	table_put(&python->by_number, number, function);
	if (number / 64 < PYTHON_BITMAP_WORDS && !python_function_has_values(function))
		python->shared->valueless[number / 64] |= 1ULL << number % 64;
}

/* A definition is missing only where records were lost, which is marked. */
static struct python_function *function_of(struct python *python, uint64_t number)
{
	return table_get(&python->by_number, number) ?:
		       python_functions_define(&python->functions, 0, 0, "", "<unknown>", "");
}

static void take_call(struct python *python, struct task *task, struct python_function *function,
		      struct scanner body, uint64_t time)
{
	struct event entry = { time };

	if (scan_left(&body))
		entry.values = python_values_of_call(function, body, &python->builder);
	python_frames_open(task, function, entry);
	if (function->line == 1 && !strcmp(function->name, "greenlet.<module>"))
		tasks_mark_gap(python->tasks, task,
			       "switches between greenlets are not seen, so their calls get mixed");
}

static void take_return(struct python *python, struct task *task,
			const struct python_function *function, struct scanner body, uint64_t time)
{
	struct event exit = { time };

	if (scan_left(&body))
		exit.values = python_values_of_return(function, body, &python->builder);
	python_frames_close(task, function, exit, false);
}

/* Keeps the frames that are still on Python's stack, which lists no builtins, and adds the rest. */
static void take_stack(struct task *task, struct python_message_parts *parts, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < task->python.count && parts->found.count; i++) {
		if (task->python.items[i].function->is_builtin)
			continue;
		if (task->python.items[i].function != *vec_last(&parts->found))
			break;
		parts->found.count--;
		kept = i + 1;
	}
	python_frames_abandon(task, kept);
	while (parts->found.count)
		python_frames_open(task, parts->found.items[--parts->found.count],
				   (struct event){ time, .manner = ENTRY_EARLIER });
}

static void take_bytes(byte_vec *body, uint64_t offset, uint64_t data)
{
	if (offset != body->count || offset >= LARGEST_BODY)
		body->count = 0;
	if (offset == body->count)
		bytes_put_fixed(body, data, sizeof(data));
}

static void take_gap(struct python *python, struct task *task, enum python_message message,
		     uint64_t time)
{
	static const char *const reasons[] = {
		[PYTHON_PAUSE] = "the program set a profiler of its own",
		[PYTHON_NO_BUILTINS] =
			"the program took sys.monitoring's tools 3 and 4, so functions in C are not seen",
		[PYTHON_END] =
			"the program took all of sys.monitoring's tools, so its trace ends here",
		[PYTHON_SUBINTERPRETER] = "the calls of a subinterpreter are not seen",
	};
	size_t count = task->python.count;

	task_input(task, INPUT_TIME, time);
	if (message == PYTHON_END)
		python_frames_abandon(task, 0);
	if (message == PYTHON_NO_BUILTINS && count && vec_last(&task->python)->function->is_builtin)
		python_frames_abandon(task, count - 1);
	tasks_mark_gap(python->tasks, task, reasons[message]);
}

void python_take(struct python *python, struct task *task, struct python_message_parts *parts,
		 const struct hook_record *record, uint64_t time, uint64_t data)
{
	struct scanner body = scanner_over(parts->body.items, parts->body.count);
	enum python_message message = record->return_address;
	uint64_t payload = record->what >> HOOK_KIND_BITS;

	if (!python)
		return;
	switch (message) {
	case PYTHON_BYTES:
		take_bytes(&parts->body, payload, data);
		return;
	case PYTHON_START:
		take_start(python, task, body);
		break;
	case PYTHON_DEFINE:
		take_definition(python, payload, body);
		break;
	case PYTHON_CALL:
		take_call(python, task, function_of(python, payload), body, time);
		break;
	case PYTHON_RETURN:
		take_return(python, task, function_of(python, payload), body, time);
		break;
	case PYTHON_UNWIND:
		python_frames_close(task, function_of(python, payload), (struct event){ time },
				    true);
		break;
	case PYTHON_PAUSE:
	case PYTHON_NO_BUILTINS:
	case PYTHON_END:
	case PYTHON_SUBINTERPRETER:
		take_gap(python, task, message, time);
		break;
	case PYTHON_FOUND:
		if (parts->found.count < DEEPEST_FOUND)
			vec_push(&parts->found, function_of(python, payload));
		break;
	case PYTHON_RESUME:
		take_stack(task, parts, time);
		break;
	}
	parts->body.count = 0;
}

void python_report(struct python *python)
{
	char *version;

	if (!python || !python->tasks->started)
		return;
	version = text_make_printable(text_copy_part(python->shared->refused_version,
						     sizeof(python->shared->refused_version)));
	if (python->shared->refused)
		tasks_warn(
			python->tasks,
			"Python %s was not traced: that takes CPython 3.8 or later, with the GIL, and no profiler set at start-up",
			version);
	else if (!python->version)
		tasks_warn(python->tasks,
			   "no Python program was run, or not by CPython 3.8 or later");
	free(version);
}
