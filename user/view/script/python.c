/* Scripts in Python. PYTHON_VERSION and PYTHON_PREFIX say which one the build found. */
#include <uktrace_config.h>

#if WITH_PYTHON
#include <Python.h>
#endif

#include "user/view/script/interpreter.h"

#if WITH_PYTHON

#include <errno.h>

#include "user/base/error.h"
#include "user/base/table.h"
#include "user/base/text.h"

/* clang-format off */
#define SYMBOLS(X) \
	X(PyBool_FromLong) X(PyConfig_Clear) X(PyConfig_InitPythonConfig) \
	X(PyConfig_SetBytesString) X(PyDict_GetItemString) X(PyDict_New) X(PyDict_SetItem) \
	X(PyErr_Clear) X(PyErr_Fetch) X(PyErr_NormalizeException) X(PyEval_RestoreThread) \
	X(PyEval_SaveThread) X(PyFloat_FromDouble) X(PyLong_AsLong) X(PyLong_FromLongLong) \
	X(PyLong_FromUnsignedLongLong) X(PyObject_CallFunctionObjArgs) X(PyRun_StringFlags) \
	X(PyStatus_Exception) X(PyTuple_GetItem) X(PyTuple_New) X(PyTuple_SetItem) \
	X(PyTuple_Size) X(PyUnicode_AsUTF8) X(PyUnicode_DecodeFSDefault) X(PyUnicode_DecodeUTF8) \
	X(PyUnicode_InternFromString) X(PyBytes_FromStringAndSize) X(Py_BuildValue) X(Py_DecRef) \
	X(Py_FinalizeEx) X(Py_InitializeFromConfig)
#define AS_MEMBER(name) typeof(name) *name;
#define AS_IMPORT(name) { #name, &py.name },

static struct { SYMBOLS(AS_MEMBER) } py;
static const struct import imports[] = { SYMBOLS(AS_IMPORT) };
/* clang-format on */

/*
 * As in uftrace, the script is a module named after its file, so it is not `__main__`. Its folder
 * is searched last, since a script may well be called trace.py or select.py. Open files are flushed
 * at exit, since Python may collect a file before its buffer, and lose what is in that.
 */
static const char helpers_source[] =
	"import atexit, gc, io, os, sys\n"
	"@atexit.register\n"
	"def flush_files():\n"
	"    for file in gc.get_objects():\n"
	"        if type(file) in (io.TextIOWrapper, io.BufferedWriter) and file is not sys.stdout:\n"
	"            try: file.flush()\n"
	"            except (OSError, ValueError): pass\n"
	"def load(name, source):\n"
	"    global path, script\n"
	"    path, sys.argv = name, [name]\n"
	"    script = type(sys)(os.path.splitext(os.path.basename(path))[0])\n"
	"    script.__file__ = os.path.abspath(path)\n"
	"    if script.__name__ not in getattr(sys, 'stdlib_module_names', ()):\n"
	"        sys.modules.setdefault(script.__name__, script)\n"
	"    sys.path.append(os.path.dirname(script.__file__))\n"
	"    exec(compile(source, path, 'exec'), vars(script))\n"
	"def find(name):\n"
	"    return getattr(script, name)\n"
	"def functions():\n"
	"    names = getattr(script, '" FUNCTION_LIST "', ())\n"
	"    return (names,) if isinstance(names, str) else tuple(names)\n"
	"def flush():\n"
	"    sys.stdout.flush()\n"
	"def judge(error, loud, trace=None):\n"
	"    if isinstance(error, BrokenPipeError):\n"
	"        import select\n"
	"        poll = select.poll()\n"
	"        poll.register(1, 0)\n"
	"        if poll.poll(0):\n"
	"            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)\n"
	"            return 2, ''\n"
	"    if isinstance(error, SystemExit):\n"
	"        return 3 if error.code else 2, f'{path}: the script exited with {error.code!r}'\n"
	"    if not loud:\n"
	"        return 1, ''\n"
	"    import traceback\n"
	"    frames = [f for f in traceback.extract_tb(trace) if f.filename != '<string>']\n"
	"    lines, cause = [f.lineno for f in frames if f.filename == path], error\n"
	"    if isinstance(error, SyntaxError) and error.filename == path:\n"
	"        lines, cause = [error.lineno], error.msg\n"
	"    if len(frames) > 1:\n"
	"        print(*traceback.format_list(frames), sep='', end='', file=sys.stderr)\n"
	"    place = f'{path}:{lines[-1]}' if lines else path\n"
	"    text = f'{place}: {type(error).__name__}: {cause}'\n"
	"    return 1, text.encode(errors='backslashreplace').decode()\n";

_Static_assert(OUTCOME_ERROR == 1 && OUTCOME_LEFT == 2 && OUTCOME_GAVE_UP == 3, "see judge()");

static PyObject *helpers, *callbacks[CALLBACKS];
static struct table keys;

/* Calls a helper. Steals the arguments, of which the last may be NULL. NULL after an exception. */
static PyObject *help(const char *name, PyObject *first, PyObject *second, PyObject *third)
{
	PyObject *result = py.PyObject_CallFunctionObjArgs(py.PyDict_GetItemString(helpers, name),
							   first, second, third, NULL);

	py.Py_DecRef(first);
	py.Py_DecRef(second);
	py.Py_DecRef(third);
	return result;
}

/* Steals the result of a call, and turns NULL into the description of its exception. */
static enum outcome conclude(PyObject *result, bool loud)
{
	PyObject *type, *error, *trace, *verdict;
	enum outcome outcome = OUTCOME_ERROR;

	py.Py_DecRef(result);
	if (result)
		return OUTCOME_DONE;
	py.PyErr_Fetch(&type, &error, &trace);
	py.PyErr_NormalizeException(&type, &error, &trace);
	py.Py_DecRef(type);
	verdict = help("judge", error, py.PyBool_FromLong(loud), trace);
	fail(EINVAL, "the script raised an exception that cannot be printed");
	if (verdict) {
		outcome = py.PyLong_AsLong(py.PyTuple_GetItem(verdict, 0));
		fail(EINVAL, "%s", py.PyUnicode_AsUTF8(py.PyTuple_GetItem(verdict, 1)) ?: "");
	}
	py.Py_DecRef(verdict);
	py.PyErr_Clear();
	return outcome;
}

/* Left to itself, the library would take its modules from whichever python3 is first in PATH. */
static int initialize(void)
{
	PyConfig config;
	PyStatus status;

	py.PyConfig_InitPythonConfig(&config);
	config.install_signal_handlers = config.configure_c_stdio = config.write_bytecode = 0;
	status = py.PyConfig_SetBytesString(&config, &config.program_name,
					    PYTHON_PREFIX "/bin/python" PYTHON_VERSION);
	if (!py.PyStatus_Exception(status))
		status = py.Py_InitializeFromConfig(&config);
	py.PyConfig_Clear(&config);
	if (py.PyStatus_Exception(status))
		return fail(ELIBBAD, "cannot start Python: %s; check PYTHONHOME",
			    status.err_msg ?: "it exited");
	return 0;
}

static enum outcome open_script(const char *path, const char *source, size_t size)
{
	PyObject *defined;

	if (interpreter_import("libpython" PYTHON_VERSION ".so.1.0", "libpython" PYTHON_VERSION,
			       imports, ARRAY_SIZE(imports)) ||
	    initialize())
		return OUTCOME_ERROR;
	helpers = py.PyDict_New();
	defined = py.PyRun_StringFlags(helpers_source, Py_file_input, helpers, helpers, NULL);
	py.Py_DecRef(defined);
	if (!defined) {
		fail(ELIBBAD, "cannot start Python: its standard library is missing or broken");
		return OUTCOME_ERROR;
	}
	return conclude(help("load", py.PyUnicode_DecodeFSDefault(path),
			     py.PyBytes_FromStringAndSize(source, (Py_ssize_t)size), NULL),
			true);
}

static bool find(enum callback callback)
{
	callbacks[callback] =
		help("find", py.PyUnicode_InternFromString(callback_names[callback]), NULL, NULL);
	py.PyErr_Clear();
	return callbacks[callback];
}

static bool list_functions(name_vec *names)
{
	PyObject *list = help("functions", NULL, NULL, NULL);
	bool is_sound = list;

	for (Py_ssize_t i = 0; is_sound && i < py.PyTuple_Size(list); i++) {
		const char *name = py.PyUnicode_AsUTF8(py.PyTuple_GetItem(list, i));

		is_sound = name;
		if (name)
			vec_push(names, text_copy(name));
	}
	py.Py_DecRef(list);
	py.PyErr_Clear();
	return is_sound;
}

static PyObject *convert(const struct field *field)
{
	PyObject *list;
	double real;

	switch (field->type) {
	case FIELD_TRUTH:
		return py.PyBool_FromLong((long)field->number);
	case FIELD_SIGNED:
		return py.PyLong_FromLongLong((long long)field->number);
	case FIELD_UNSIGNED:
		return py.PyLong_FromUnsignedLongLong(field->number);
	case FIELD_REAL:
		memcpy(&real, &field->number, sizeof(real));
		return py.PyFloat_FromDouble(real);
	case FIELD_TEXT:
		return py.PyUnicode_DecodeUTF8(field->text, (Py_ssize_t)field->number,
					       "backslashreplace");
	case FIELD_LIST:
		list = py.PyTuple_New((Py_ssize_t)field->number);
		for (size_t i = 0; i < field->number; i++)
			py.PyTuple_SetItem(list, (Py_ssize_t)i, convert(field + 1 + i));
		return list;
	default:
		return py.Py_BuildValue("");
	}
}

static PyObject *key_of(const char *text)
{
	PyObject *key = table_get(&keys, (uintptr_t)text);

	if (!key) {
		key = py.PyUnicode_DecodeFSDefault(text);
		table_put(&keys, (uintptr_t)text, key);
	}
	return key;
}

static PyObject *make_dictionary(const field_vec *context)
{
	PyObject *dictionary = py.PyDict_New();

	vec_each(field, context) {
		PyObject *value = field->key ? convert(field) : NULL;

		if (value)
			py.PyDict_SetItem(dictionary, key_of(field->key), value);
		py.Py_DecRef(value);
	}
	return dictionary;
}

static enum outcome call(enum callback callback, const field_vec *context, bool loud)
{
	PyObject *argument = context ? make_dictionary(context) : NULL;
	enum outcome outcome = conclude(
		py.PyObject_CallFunctionObjArgs(callbacks[callback], argument, NULL), loud);

	py.Py_DecRef(argument);
	return outcome;
}

/* Output that cannot be written stays in its buffer, and fails again in a callback. */
static void rest(void (*wait)(void *context), void *context)
{
	PyThreadState *thread;

	py.Py_DecRef(help("flush", NULL, NULL, NULL));
	py.PyErr_Clear();
	thread = py.PyEval_SaveThread();
	wait(context);
	py.PyEval_RestoreThread(thread);
}

static bool close_script(void)
{
	if (!helpers)
		return true;
	if (py.PyDict_GetItemString(helpers, "path"))
		conclude(help("flush", NULL, NULL, NULL), false);
	for (size_t i = 0; i < CALLBACKS; i++)
		py.Py_DecRef(callbacks[i]);
	table_each(slot, &keys)
		py.Py_DecRef(slot->value);
	table_clear(&keys, NULL);
	py.Py_DecRef(helpers);
	return !py.Py_FinalizeEx();
}

const struct interpreter python_interpreter = { open_script, find, list_functions,
						call,	     rest, close_script };

#else

const struct interpreter python_interpreter;

#endif
