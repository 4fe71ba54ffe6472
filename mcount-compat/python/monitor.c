#include "mcount-compat/python/monitor.h"

#define NO_TOOL (-1)

/* Every callback gets the code and an offset into it first. */
#define CALLBACK(name)                                                                     \
	static py_object *name(py_object *self __attribute__((unused)), py_object **items, \
			       intptr_t count)

/* In these versions it is immortal, so it needs no new reference. */
#define NONE (&_Py_NoneStruct)

static py_object *missing;
static int own_tool = NO_TOOL;
static bool sees_builtins = true;

/* The program can get hold of the callbacks, and call them with anything. */
static bool is_proper(py_object **items, intptr_t count, intptr_t needed)
{
	return count >= needed && items[0]->type == &PyCode_Type;
}

CALLBACK(on_start)
{
	if (is_proper(items, count, 2))
		python_report_call(items[0], NULL);
	return NONE;
}

CALLBACK(on_return)
{
	const struct python_call *call;

	if (!is_proper(items, count, 3))
		return NONE;
	call = python_recent_call(items[0]);
	python_report_return(call->key == items[0] ? call->number :
						     python_code_number(items[0], NULL),
			     items[2]);
	return NONE;
}

CALLBACK(on_unwind)
{
	if (is_proper(items, count, 2))
		python_report_return(python_code_number(items[0], NULL), NULL);
	return NONE;
}

/* These events come for every callable. A method without an object is not called at all. */
static py_object *report_builtin(enum python_message message, py_object **items, intptr_t count)
{
	uint64_t number = 0;

	if (count >= 4 && (items[2]->type != &PyMethodDescr_Type || items[3] != missing))
		number = python_builtin_number(items[2]);
	if (number)
		python_send(message, number);
	return NONE;
}

CALLBACK(on_call)
{
	return report_builtin(PYTHON_CALL, items, count);
}

CALLBACK(on_builtin_return)
{
	return report_builtin(PYTHON_RETURN, items, count);
}

CALLBACK(on_builtin_raise)
{
	return report_builtin(PYTHON_UNWIND, items, count);
}

/* By the names of their events. */
static const struct py_method callbacks[] = {
	{ "PY_START", on_start, PY_FAST_CALL },
	{ "PY_RESUME", on_start, PY_FAST_CALL },
	{ "PY_THROW", on_start, PY_FAST_CALL },
	{ "PY_RETURN", on_return, PY_FAST_CALL },
	{ "PY_YIELD", on_return, PY_FAST_CALL },
	{ "PY_UNWIND", on_unwind, PY_FAST_CALL },
	{ "CALL", on_call, PY_FAST_CALL },
	{ "C_RETURN", on_builtin_return, PY_FAST_CALL },
	{ "C_RAISE", on_builtin_raise, PY_FAST_CALL },
	{ NULL },
};

/* The callbacks for functions written in Python come first. */
#define PYTHON_CALLBACKS 6
#define ALL_CALLBACKS 9

static bool succeeded(py_object *result)
{
	Py_DecRef(result);
	PyErr_Clear();
	return result;
}

/* The functions of sys.monitoring that take a tool, or list all. Not every version has each. */
#define EACH_FUNCTION(what)                                                                      \
	what(use_tool_id) what(free_tool_id) what(clear_tool_id) what(get_tool) what(get_events) \
		what(set_events) what(get_local_events) what(set_local_events)                   \
			what(register_callback) what(_all_events)
#define NAME_INDEX(name) INDEX_##name,

enum {
	EACH_FUNCTION(NAME_INDEX) FUNCTION_COUNT
};

/* Whatever its convention, a function takes at most these. */
typedef py_object *c_function(py_object *self, void *arguments, intptr_t count);

static struct wrapped {
	py_object *original;
	struct py_method wrapper;
	c_function *function;
} wrapped[FUNCTION_COUNT];

static long events[ALL_CALLBACKS];

#define CALL(name, ...) PyObject_CallFunction(wrapped[INDEX_##name].original, __VA_ARGS__)

static void release_tool(int tool)
{
	succeeded(CALL(set_events, "ii", tool, 0));
	for (size_t i = 0; callbacks[i].name; i++)
		succeeded(CALL(register_callback, "ilO", tool, events[i], NONE));
	succeeded(CALL(free_tool_id, "i", tool));
}

/* Returns whether the event had no callback. If it had, that stays. */
static bool register_own(int tool, size_t index)
{
	py_object *before = CALL(register_callback, "ilN", tool, events[index],
				 PyCFunction_NewEx(&callbacks[index], NULL, NULL));

	if (before && before != NONE)
		succeeded(CALL(register_callback, "ilO", tool, events[index], before));
	return succeeded(before) && before == NONE;
}

/* A tool without a name may still have the program's events and callbacks. */
static bool take_tool(int tool)
{
	py_object *present = CALL(get_events, "i", tool);
	bool is_idle = present && !PyLong_AsLong(present);
	size_t count = 0, wanted = sees_builtins ? ALL_CALLBACKS : PYTHON_CALLBACKS;
	long set = 0;

	if (!succeeded(present) || !is_idle || !succeeded(CALL(use_tool_id, "is", tool, "uktrace")))
		return false;
	for (; count < wanted && register_own(tool, count); count++)
		set |= events[count];
	if (count == wanted && succeeded(CALL(set_events, "il", tool, set)))
		return true;
	while (count--)
		succeeded(CALL(register_callback, "ilO", tool, events[count], NONE));
	succeeded(CALL(free_tool_id, "i", tool));
	return false;
}

static bool take_one_of(const int *tools)
{
	while (*tools != NO_TOOL && !take_tool(*tools))
		tools++;
	own_tool = *tools;
	return own_tool != NO_TOOL;
}

/*
 * Two tools have no customary use. A program that wants both studies the interpreter itself, and
 * would notice that CALL events keep calls from being specialised.
 */
static bool take_any_tool(void)
{
	if (take_one_of((const int[]){ 4, 3, NO_TOOL }))
		return true;
	if (sees_builtins)
		python_send(PYTHON_NO_BUILTINS, 0);
	sees_builtins = false;
	return take_one_of((const int[]){ 5, 1, 0, 2, NO_TOOL });
}

static bool may_concern_own_tool(int index, void *arguments, intptr_t count)
{
	py_object *tool = arguments;
	int overflow;

	if (wrapped[index].wrapper.flags == PY_FAST_CALL)
		tool = count ? *(py_object **)arguments : NULL;
	return !tool || tool->type != &PyLong_Type ||
	       PyLong_AsLongLongAndOverflow(tool, &overflow) == own_tool;
}

static py_object *call_aside(int index, py_object *self, void *arguments, intptr_t count)
{
	py_object *result, *exception;
	int tool = own_tool;

	if (tool == NO_TOOL || !may_concern_own_tool(index, arguments, count))
		return wrapped[index].function(self, arguments, count);
	own_tool = NO_TOOL;
	release_tool(tool);
	result = wrapped[index].function(self, arguments, count);
	exception = PyErr_GetRaisedException();
	if (!take_any_tool())
		python_send(PYTHON_END, 0);
	PyErr_SetRaisedException(exception);
	return result;
}

#define DEFINE_WRAPPER(name)                                                            \
	static py_object *wrap_##name(py_object *self, void *arguments, intptr_t count) \
	{                                                                               \
		return call_aside(INDEX_##name, self, arguments, count);                \
	}
#define LIST_WRAPPER(name) { #name, wrap_##name },

EACH_FUNCTION(DEFINE_WRAPPER)

/* The object stays the same, in case the program holds it already. */
static void wrap(py_object *monitoring, const struct py_method *wrapper, struct wrapped *entry)
{
	struct py_builtin *builtin = (void *)python_attribute(monitoring, wrapper->name);

	if (builtin && builtin->object.type == &PyCFunction_Type &&
	    (builtin->method->flags == PY_FAST_CALL || builtin->method->flags == PY_ONE_ARGUMENT ||
	     builtin->method->flags == PY_NO_ARGUMENTS)) {
		entry->original = PyCFunction_NewEx(builtin->method, builtin->self, NULL);
		entry->function = builtin->method->function;
		entry->wrapper = *builtin->method;
		entry->wrapper.function = wrapper->function;
		builtin->method = &entry->wrapper;
	}
	Py_DecRef((py_object *)builtin);
}

bool python_monitor_begin(void)
{
	static const struct py_method wrappers[] = { EACH_FUNCTION(LIST_WRAPPER) };
	py_object *monitoring = PySys_GetObject("monitoring");
	py_object *numbers = python_attribute(monitoring, "events");

	missing = python_attribute(monitoring, "MISSING");
	for (size_t i = 0; callbacks[i].name; i++)
		events[i] = python_number(numbers, callbacks[i].name);
	Py_DecRef(numbers);
	for (size_t i = 0; i < FUNCTION_COUNT; i++)
		wrap(monitoring, &wrappers[i], &wrapped[i]);
	return missing && take_any_tool();
}
