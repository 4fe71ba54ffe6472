/*
 * The part of CPython's interface that the hook uses. Every symbol is weak, so the loader finds it
 * in whichever interpreter the process runs, or leaves it NULL.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* These layouts are compiled into every extension, and are the same in all versions with a GIL. */
struct py_object {
	intptr_t references;
	struct py_type *type;
};

struct py_method {
	const char *name;
	void *function;
	int flags;
	const char *documentation;
};

struct py_type {
	struct py_object object;
	intptr_t size;
	const char *name;
	intptr_t fixed_bytes;
	void *slots[24];
	const struct py_method *methods;
	void *members, *accessors;
	struct py_type *base;
	void *more_slots[10];
	struct py_object *ancestors;
};

struct py_builtin {
	struct py_object object;
	const struct py_method *method;
	struct py_object *self, *module;
};

struct py_descriptor {
	struct py_object object;
	struct py_type *owner;
	struct py_object *name, *qualified_name;
	const struct py_method *method;
};

struct py_float {
	struct py_object object;
	uint64_t bits;
};

/* 3.8 has no functions for these two. */
struct py_frame_3_8 {
	struct py_object object;
	intptr_t size;
	struct py_object *back, *code;
};

/* A code object's extra slots. One of its first words points to them, if it has any. */
struct py_extras {
	intptr_t count;
	void *slots[];
};

#define PY_CODE_WORDS 48

struct py_allocator {
	void *context;
	void *(*allocate)(void *context, size_t size);
	void *allocate_zeroed, *reallocate;
	void (*release)(void *context, void *memory);
};

struct py_arena_allocator {
	void *context;
	void *(*allocate)(void *context, size_t size);
	void *release;
};

#define PY_RAW_MEMORY 0

/* A method's flags. */
#define PY_NO_ARGUMENTS 0x4
#define PY_ONE_ARGUMENT 0x8
#define PY_FAST_CALL 0x80

/* A code object's flags. */
#define PY_CODE_FUNCTION 0x1
#define PY_CODE_REST 0x4
#define PY_CODE_KEYWORDS 0x8

enum py_event {
	PY_CALL,
	PY_RETURN = 3,
	PY_C_CALL,
	PY_C_EXCEPTION,
	PY_C_RETURN,
};

typedef struct py_object py_object;
typedef struct py_thread py_thread;
typedef int py_tracer(py_object *self, py_object *frame, int event, py_object *argument);
typedef int py_auditor(const char *event, py_object *arguments, void *context);
typedef py_object *py_evaluator(void *first, void *second, intptr_t third);

/* A thread's state holds these among its first words. Where is found by looking. */
struct py_tracers {
	py_tracer *profile, *trace;
	py_object *profiler, *tracer;
};

#define PY_STATE_WORDS 16

/* Before 3.11, an interpreter's state is longer than this, and has its evaluator among these. */
#define PY_INTERPRETER_WORDS 192

#define PYTHON extern __attribute__((weak, visibility("default")))

// NOLINTBEGIN(bugprone-reserved-identifier)
PYTHON py_object _Py_NoneStruct, _Py_TrueStruct, _Py_FalseStruct;
PYTHON struct py_type PyBaseObject_Type, PyCFunction_Type, PyCode_Type, PyFloat_Type, PyLong_Type,
	PyMethodDescr_Type, PyModule_Type, PyType_Type, PyUnicode_Type;

PYTHON const char *Py_GetVersion(void);
PYTHON void Py_DecRef(py_object *object);
PYTHON void PyErr_Clear(void);
PYTHON void PyMem_GetAllocator(int domain, struct py_allocator *allocator);
PYTHON void PyMem_SetAllocator(int domain, struct py_allocator *allocator);
PYTHON void PyObject_GetArenaAllocator(struct py_arena_allocator *allocator);
PYTHON void PyObject_SetArenaAllocator(struct py_arena_allocator *allocator);
PYTHON int PySys_AddAuditHook(py_auditor *hook, void *context);
PYTHON py_object *PySys_GetObject(const char *name);
PYTHON py_object *PyImport_AddModule(const char *name);

PYTHON py_object *PyObject_GetAttrString(py_object *object, const char *name);
PYTHON py_object *PyObject_CallMethod(py_object *object, const char *name, const char *format, ...);
PYTHON py_object *PyObject_CallFunction(py_object *callable, const char *format, ...);
PYTHON intptr_t PyObject_Size(py_object *object);
PYTHON int PyType_IsSubtype(struct py_type *type, struct py_type *base);
PYTHON py_object *PyCFunction_NewEx(const struct py_method *method, py_object *self,
				    py_object *module);
PYTHON const char *PyBytes_AsString(py_object *bytes);
PYTHON void PyDict_Clear(py_object *dictionary);
PYTHON py_object *PyDict_GetItem(py_object *dictionary, py_object *key);
PYTHON py_object *PyDict_GetItemString(py_object *dictionary, const char *key);
PYTHON py_object *PyList_GetItem(py_object *list, intptr_t index);
PYTHON long PyLong_AsLong(py_object *number);
PYTHON long long PyLong_AsLongLongAndOverflow(py_object *number, int *overflow);
PYTHON py_object *PyTuple_GetItem(py_object *tuple, intptr_t index);
PYTHON intptr_t PyTuple_Size(py_object *tuple);
PYTHON py_object *PyUnicode_AsEncodedString(py_object *text, const char *encoding,
					    const char *errors);
PYTHON py_object *PyUnicode_FromFormat(const char *format, ...);
PYTHON py_object *PyUnicode_Substring(py_object *text, intptr_t start, intptr_t end);

PYTHON py_evaluator _PyEval_EvalFrameDefault;
PYTHON py_object *PyEval_GetFrame(void);
PYTHON py_object *PyEval_GetGlobals(void);
PYTHON void PyEval_SetProfile(py_tracer *hook, py_object *self);
PYTHON void PyEval_SetTrace(py_tracer *hook, py_object *self);
PYTHON int PyFrame_GetLineNumber(py_object *frame);
PYTHON void *PyInterpreterState_Main(void);
PYTHON py_thread *PyInterpreterState_ThreadHead(void *interpreter);
PYTHON py_thread *PyThreadState_Get(void);
PYTHON py_thread *_PyThreadState_UncheckedGet(void);
PYTHON py_thread *PyThreadState_Next(py_thread *state);
PYTHON int PyThreadState_SetAsyncExc(unsigned long thread_id, py_object *exception);

/* From 3.9 on. */
PYTHON int _PyEval_SetProfile(py_thread *state, py_tracer *hook, py_object *self);
PYTHON void *PyThreadState_GetInterpreter(py_thread *state);
PYTHON py_object *PyFrame_GetCode(py_object *frame);
PYTHON py_object *PyFrame_GetBack(py_object *frame);

/* From 3.10 on. */
PYTHON py_object *Py_NewRef(py_object *object);

/* From 3.11 on. */
PYTHON void PyThreadState_EnterTracing(py_thread *state);
PYTHON void PyThreadState_LeaveTracing(py_thread *state);

/* From 3.12 on, which also renamed the last three. */
PYTHON py_object *PyErr_GetRaisedException(void);
PYTHON void PyErr_SetRaisedException(py_object *exception);
PYTHON py_object *PyFrame_GetVar(py_object *frame, py_object *name);
PYTHON intptr_t PyUnstable_Eval_RequestCodeExtraIndex(void (*release)(py_object *));
PYTHON int PyUnstable_Code_GetExtra(py_object *code, intptr_t slot, void *extra);
PYTHON int PyUnstable_Code_SetExtra(py_object *code, intptr_t slot, void *extra);
PYTHON intptr_t _PyEval_RequestCodeExtraIndex(void (*release)(py_object *));
PYTHON int _PyCode_GetExtra(py_object *code, intptr_t slot, void *extra);
PYTHON int _PyCode_SetExtra(py_object *code, intptr_t slot, void *extra);

/* Not Python's, but linked to some builds of it. */
PYTHON void __asan_init(void), __msan_init(void), __tsan_init(void);
// NOLINTEND(bugprone-reserved-identifier)
