/* From 3.12 on: sys.monitoring serves all threads, and leaves room for the program's profilers. */
#include "mcount-compat/python.h"

/* The two of its six tools that have no customary use. */
#define FIRST_TOOL 4
#define LAST_TOOL 3

/* Every callback gets the code and an offset into it first. */
#define CALLBACK(name)                                                                     \
	static py_object *name(py_object *self __attribute__((unused)), py_object **items, \
			       intptr_t count)

/* In these versions it is immortal, so it needs no new reference. */
#define NONE (&_Py_NoneStruct)

static py_object *missing;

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

static bool succeeded(py_object *result)
{
	Py_DecRef(result);
	PyErr_Clear();
	return result;
}

static bool subscribe(py_object *monitoring, int tool)
{
	py_object *events = python_attribute(monitoring, "events");
	bool done = events;
	long set = 0;

	for (const struct py_method *callback = callbacks; done && callback->name; callback++) {
		long event = python_number(events, callback->name);

		done = succeeded(PyObject_CallMethod(monitoring, "register_callback", "ilN", tool,
						     event,
						     PyCFunction_NewEx(callback, NULL, NULL)));
		set |= event;
	}
	Py_DecRef(events);
	return done && succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool, set));
}

bool python_monitor_begin(void)
{
	py_object *monitoring = PySys_GetObject("monitoring");

	missing = python_attribute(monitoring, "MISSING");
	for (int tool = FIRST_TOOL; missing && tool >= LAST_TOOL; tool--)
		if (succeeded(
			    PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "uktrace")))
			return subscribe(monitoring, tool);
	return false;
}
