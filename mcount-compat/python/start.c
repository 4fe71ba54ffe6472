/*
 * Gets the hook into an interpreter through an audit hook, which may be added before Python has
 * started and says when the program's code is about to run. So nothing is imported, and no
 * variable or argument is added.
 *
 * The hook reports every call, and the recorder decides which to show. All code in this folder runs
 * under the GIL, leaves no exception behind, and runs none of the program's code.
 */

#include "mcount-compat/start.h"
#include "mcount-compat/python/monitor.h"
#include "mcount-compat/python/profile.h"

/* Memory for the interpreter's list entry of the audit hook. */
static uint64_t audit_entry[8];
static struct py_allocator raw_memory;

static void refuse(void)
{
	struct python_session *shared = python_shared();
	const char *version = Py_GetVersion();

	if (!shared || __atomic_fetch_add(&shared->refused, 1, __ATOMIC_RELAXED))
		return;
	for (size_t i = 0; i + 1 < sizeof(shared->refused_version) && version[i] > ' '; i++)
		shared->refused_version[i] = version[i];
}

/* Builds without the GIL, and those that list all objects, give each a larger head. */
static bool has_usual_layout(void)
{
	return python_number(&PyBaseObject_Type.object, "__basicsize__") == sizeof(py_object) &&
	       PyBaseObject_Type.object.type == &PyType_Type &&
	       PyType_Type.base == &PyBaseObject_Type;
}

static void begin(py_object *module)
{
	py_object *path = PySys_GetObject("path");
	struct body body = { 0 };

	if (!has_usual_layout() || !python_functions_prepare() ||
	    !(PySys_GetObject("monitoring") ? python_monitor_begin() : python_profile_begin())) {
		refuse();
		return;
	}
	python_setprofile_wrap();
	python_add_text(&body, Py_GetVersion());
	python_add_string(&body, path ? PyList_GetItem(path, 0) : NULL);
	python_add_string(&body, module);
	python_send(PYTHON_START, 0);
}

static bool starts_program(const char *event)
{
	static const char *const events[] = { "cpython.run_file", "cpython.run_module",
					      "cpython.run_command", "cpython.run_stdin" };

	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		if (python_texts_equal(event, events[i]))
			return true;
	return false;
}

static void *lend_entry(void *context __attribute__((unused)), size_t size)
{
	return size <= sizeof(audit_entry) ? audit_entry : NULL;
}

static void release_unless_lent(void *context, void *memory)
{
	if (memory != audit_entry)
		raw_memory.release(context, memory);
}

/* Call before the interpreter frees its audit hooks: makes it skip ours. */
static void shield_entry(void)
{
	struct py_allocator shielded;

	PyMem_GetAllocator(PY_RAW_MEMORY, &raw_memory);
	shielded = raw_memory;
	shielded.release = release_unless_lent;
	PyMem_SetAllocator(PY_RAW_MEMORY, &shielded);
}

static int on_audit(const char *event, py_object *arguments, void *context __attribute__((unused)))
{
	static bool begun;

	if (python_texts_equal(event, "cpython._PySys_ClearAuditHooks")) {
		shield_entry();
	} else if (python_texts_equal(event, "exec")) {
		if (!PyFrame_GetVar && has_usual_layout() && python_functions_prepare())
			python_functions_qualify(PyTuple_GetItem(arguments, 0));
	} else if (!begun && starts_program(event)) {
		begun = true;
		begin(python_texts_equal(event, "cpython.run_module") ?
			      PyTuple_GetItem(arguments, 0) :
			      NULL);
	} else if (python_texts_equal(event, "sys.setprofile")) {
		python_profile_yield();
	} else if (begun && python_texts_equal(event, "cpython.PyInterpreterState_New")) {
		python_send(PYTHON_SUBINTERPRETER, 0);
	}
	PyErr_Clear();
	return 0;
}

/* An interpreter that is built with a sanitizer faults until that has mapped its shadow memory. */
static void start_sanitizers(void)
{
	void (*const starts[])(void) = { __asan_init, __msan_init, __tsan_init };

	for (size_t i = 0; i < sizeof(starts) / sizeof(*starts); i++)
		if (starts[i])
			starts[i]();
}

/*
 * The audit hook's list entry cannot come from malloc: the C library has yet to start, and with -X
 * dev Python would free it through another allocator, and abort.
 */
__attribute__((constructor(START_PRIORITY + 1))) static void start(void)
{
	struct py_allocator usual, lending;

	if (!session || !session->python.wanted || !Py_GetVersion)
		return;
	start_sanitizers();
	if (!PySys_AddAuditHook) {
		refuse();
		return;
	}
	PyMem_GetAllocator(PY_RAW_MEMORY, &usual);
	lending = usual;
	lending.allocate = lend_entry;
	PyMem_SetAllocator(PY_RAW_MEMORY, &lending);
	PySys_AddAuditHook(on_audit, NULL);
	PyMem_SetAllocator(PY_RAW_MEMORY, &usual);
}
