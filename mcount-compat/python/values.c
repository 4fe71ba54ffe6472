#include "mcount-compat/python/values.h"

struct python_call python_recent_calls[PYTHON_RECENT_CALLS];

static bool is_asked_for(uint64_t number)
{
	struct python_session *shared = python_shared();

	return shared && !(number / 64 < PYTHON_BITMAP_WORDS &&
			   load(&shared->valueless[number / 64]) >> number % 64 & 1);
}

static void add_value(struct body *body, enum python_type type, uint64_t number, const char *text)
{
	python_add_word(body, type);
	python_add_word(body, number);
	python_add_text(body, text);
}

static void add_string(struct body *body, py_object *string)
{
	py_object *start = PyUnicode_Substring(string, 0, PYTHON_STRING_CHARACTERS);
	py_object *bytes =
		start ? PyUnicode_AsEncodedString(start, "utf-8", "backslashreplace") : NULL;

	if (bytes) {
		python_add_word(body, PYTHON_STRING);
		python_add_word(body, PyObject_Size(bytes));
		python_add_bytes(body, PyBytes_AsString(bytes), PyObject_Size(bytes));
	} else {
		add_value(body, PYTHON_UNKNOWN, 0, NULL);
		PyErr_Clear();
	}
	Py_DecRef(bytes);
	Py_DecRef(start);
}

/* Only the exact types are looked into, since anything else could run the program's code. */
static void add_object(struct body *body, py_object *object)
{
	int too_large = 1;
	long long number = object && object->type == &PyLong_Type ?
				   PyLong_AsLongLongAndOverflow(object, &too_large) :
				   0;

	if (!object)
		add_value(body, PYTHON_UNKNOWN, 0, NULL);
	else if (object == &_Py_NoneStruct)
		add_value(body, PYTHON_CONSTANT, 0, "None");
	else if (object == &_Py_FalseStruct)
		add_value(body, PYTHON_CONSTANT, 0, "False");
	else if (object == &_Py_TrueStruct)
		add_value(body, PYTHON_CONSTANT, 1, "True");
	else if (!too_large)
		add_value(body, PYTHON_INTEGER, number, NULL);
	else if (object->type == &PyFloat_Type)
		add_value(body, PYTHON_REAL, ((struct py_float *)object)->bits, NULL);
	else if (object->type == &PyUnicode_Type)
		add_string(body, object);
	else
		add_value(body, PYTHON_OBJECT, 1, object->type->name);
}

static void add_variable(struct body *body, py_object *frame, py_object *locals, py_object *name)
{
	py_object *value = name && !locals && PyFrame_GetVar ? PyFrame_GetVar(frame, name) : NULL;

	PyErr_Clear();
	add_object(body, name && locals ? PyDict_GetItem(locals, name) : value);
	Py_DecRef(value);
}

/* Code lists its keyword-only parameters before *args, which the source has the other way round. */
static long place_of(long position, long plain, long keywords, bool has_rest)
{
	if (!has_rest || position < plain || position > plain + keywords)
		return position;
	return position == plain ? plain + keywords : position - 1;
}

static void add_arguments(py_object *code, py_object *frame)
{
	long flags = python_number(code, "co_flags"), plain = python_number(code, "co_argcount");
	long keywords = python_number(code, "co_kwonlyargcount");
	long count = plain + keywords + !!(flags & PY_CODE_REST) + !!(flags & PY_CODE_KEYWORDS);
	py_object *names, *locals;
	struct body body = { 0 };

	/* A generator that is resumed may have changed them. */
	if (!count || !(flags & PY_CODE_FUNCTION) || !frame ||
	    PyFrame_GetLineNumber(frame) != python_number(code, "co_firstlineno"))
		return;
	names = python_attribute(code, "co_varnames");
	locals = PyFrame_GetVar ? NULL : python_attribute(frame, "f_locals");
	for (long i = 0; names && i < count && i < PYTHON_MOST_ARGUMENTS; i++)
		add_variable(
			&body, frame, locals,
			PyTuple_GetItem(names, place_of(i, plain, keywords, flags & PY_CODE_REST)));
	/* The frame keeps this copy, which would make objects outlive a `del`. */
	if (locals)
		PyDict_Clear(locals);
	Py_DecRef(locals);
	Py_DecRef(names);
}

void python_send_arguments(uint64_t number, py_object *code, py_object *frame)
{
	if (is_asked_for(number))
		add_arguments(code, frame ?: PyEval_GetFrame());
}

void python_send_result(uint64_t number, py_object *result)
{
	if (is_asked_for(number))
		add_object(&(struct body){ 0 }, result);
}
