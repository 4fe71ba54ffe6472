#include "mcount-compat/python/profile.h"

#define FIRST_FRAMES_BYTES (16 << 10)

static size_t tracers_offset;
static void *interpreter;
static struct py_arena_allocator arenas;

/* A thread may have lost its profile function. */
static bool unsettled;

/* The frame that is changing the thread's profile function. It is only compared. */
static __thread py_object *changer __attribute__((tls_model("initial-exec")));

/* The recorder knows all of the thread's frames. */
static __thread bool is_in_step __attribute__((tls_model("initial-exec")));

static py_tracer on_event;

static struct py_tracers *tracers_of(py_thread *state)
{
	return (void *)((char *)state + tracers_offset);
}

/* Writes to the thread's state directly: no Python code runs, and no audit hook hears of it. */
static void install(py_thread *state)
{
	void *flag = (void **)tracers_of(state) - 1;

	if (tracers_of(state)->profile)
		return;
	tracers_of(state)->profile = on_event;
	if (PyThreadState_EnterTracing) { /* in 3.11, these two make the thread notice it */
		PyThreadState_EnterTracing(state);
		PyThreadState_LeaveTracing(state);
	} else { /* the flag that has the tracers called lies before them; in 3.10, its address */
		*(Py_NewRef ? *(int **)flag : (int *)flag) = true;
	}
}

static void settle(void)
{
	py_thread *state = PyInterpreterState_ThreadHead(interpreter);

	unsettled = false;
	/* No thread has this id. The call waits for states that are made without the GIL. */
	PyThreadState_SetAsyncExc(-1UL, NULL);
	for (; state; state = PyThreadState_Next(state))
		install(state);
}

/* These two return borrowed references, which the frame keeps alive. */
static py_object *code_of(py_object *frame)
{
	py_object *code;

	if (!PyFrame_GetCode)
		return ((struct py_frame_3_8 *)frame)->code;
	code = PyFrame_GetCode(frame);
	Py_DecRef(code);
	return code;
}

static py_object *caller_of(py_object *frame)
{
	py_object *caller;

	if (!PyFrame_GetBack)
		return ((struct py_frame_3_8 *)frame)->back;
	caller = PyFrame_GetBack(frame);
	Py_DecRef(caller);
	return caller;
}

static void report_stack(py_object *frame)
{
	for (; frame; frame = caller_of(frame)) {
		python_recent_call(frame)->key = NULL;
		python_send(PYTHON_FOUND, python_code_number(code_of(frame), frame));
	}
	PyErr_Clear();
	python_send(PYTHON_RESUME, 0);
	is_in_step = true;
}

/* An exception may end a frame before its call has been reported. */
static uint64_t number_of_returning(py_object *frame, const py_object *result)
{
	const struct python_call *call = python_recent_call(frame);

	return result && call->key == frame ? call->number :
					      python_code_number(code_of(frame), frame);
}

static int on_event(py_object *self __attribute__((unused)), py_object *frame, int event,
		    py_object *argument)
{
	static const enum python_message of_builtins[] = { [PY_C_CALL] = PYTHON_CALL,
							   [PY_C_EXCEPTION] = PYTHON_UNWIND,
							   [PY_C_RETURN] = PYTHON_RETURN };
	uint64_t builtin;

	/* The newest thread comes first, and waits for the GIL until its parent has been here. */
	if (unsettled || !tracers_of(PyInterpreterState_ThreadHead(interpreter))->profile)
		settle();
	if (!is_in_step)
		report_stack(event == PY_CALL ? caller_of(frame) : frame);
	if (event == PY_CALL)
		python_report_call(code_of(frame), frame);
	else if (event == PY_RETURN)
		python_report_return(number_of_returning(frame, argument), argument);
	else if (event >= PY_C_CALL && event <= PY_C_RETURN &&
		 (builtin = python_builtin_number(argument)))
		python_send(of_builtins[event], builtin);
	return 0;
}

/* A trace function that waits for the change to be over. Destructors may run in the middle. */
static int on_step(py_object *self __attribute__((unused)), py_object *frame,
		   int event __attribute__((unused)), py_object *argument __attribute__((unused)))
{
	if (changer && frame != changer)
		return 0;
	PyEval_SetTrace(NULL, NULL);
	settle();
	return 0;
}

void python_profile_yield(void)
{
	const struct py_tracers *own;

	if (!tracers_offset)
		return;
	own = tracers_of(PyThreadState_Get());
	if (own->profile == on_event) {
		python_send(PYTHON_PAUSE, 0);
		is_in_step = false;
	}
	if (!own->trace) {
		changer = PyEval_GetFrame();
		PyEval_SetTrace(on_step, NULL);
	}
	unsettled = true;
}

/* 3.11 allocates here for a thread's first frame, also in a thread that native code made. */
static void *on_arena(void *context, size_t size)
{
	py_thread *state = _PyThreadState_UncheckedGet();

	if (size == FIRST_FRAMES_BYTES && state &&
	    PyThreadState_GetInterpreter(state) == interpreter)
		install(state);
	return arenas.allocate(context, size);
}

static void watch_arenas(void)
{
	struct py_arena_allocator watched;

	PyObject_GetArenaAllocator(&arenas);
	watched = arenas;
	watched.allocate = on_arena;
	PyObject_SetArenaAllocator(&watched);
}

/* Before 3.11 every frame comes here. The arguments differ by version, and are only passed on. */
static py_object *on_frame(void *first, void *second, intptr_t third)
{
	py_thread *state = _PyThreadState_UncheckedGet();

	if (!tracers_of(state)->profile && !PyEval_GetFrame())
		install(state);
	return _PyEval_EvalFrameDefault(first, second, third);
}

static void watch_frames(void)
{
	py_evaluator **words = interpreter;

	for (size_t i = 0; i < PY_INTERPRETER_WORDS; i++)
		if (words[i] == _PyEval_EvalFrameDefault) {
			words[i] = on_frame;
			return;
		}
}

bool python_profile_begin(void)
{
	py_thread *state = PyThreadState_Get();
	py_object *present = PyObject_CallMethod(PyImport_AddModule("sys"), "getprofile", NULL);

	Py_DecRef(present);
	PyErr_Clear();
	/* Something that ran at start-up, such as sitecustomize, has a profiler in place. */
	if (present != &_Py_NoneStruct)
		return false;
	interpreter = PyInterpreterState_Main();
	/* Python sets the first, which shows where it goes. The 3.8 call prints any error. */
	if (_PyEval_SetProfile)
		_PyEval_SetProfile(state, on_event, NULL);
	else
		PyEval_SetProfile(on_event, NULL);
	PyErr_Clear();
	for (size_t i = 1; i < PY_STATE_WORDS && !tracers_offset; i++)
		if (((py_tracer **)state)[i] == on_event)
			tracers_offset = i * sizeof(py_tracer *);
	if (!tracers_offset)
		PyEval_SetProfile(NULL, NULL);
	else if (PyThreadState_EnterTracing)
		watch_arenas();
	else
		watch_frames();
	unsettled = true;
	return tracers_offset;
}

/*
 * Untraced, a profile function does not hear of the return from the sys.setprofile() that set it.
 * With the hook in place it would, which breaks the `profile` module. So that event is held back.
 */
static struct py_builtin *setprofile;
static struct py_method method;
static py_object *(*original)(py_object *self, py_object *function);

static __thread struct py_tracers *tracers __attribute__((tls_model("initial-exec")));
static __thread py_tracer *displaced __attribute__((tls_model("initial-exec")));

static int on_first_event(py_object *self, py_object *frame, int event, py_object *argument)
{
	tracers->profile = displaced;
	if (event == PY_C_RETURN && argument == &setprofile->object)
		return 0;
	return displaced(self, frame, event, argument);
}

static py_object *set_and_hold_back(py_object *self, py_object *function)
{
	py_object **words = (py_object **)PyThreadState_Get(), *before[PY_STATE_WORDS] = { 0 },
		  *result;
	const size_t distance = offsetof(struct py_tracers, profiler) / sizeof(*words);

	machine_copy(before, words, sizeof(before));
	result = original(self, function);
	for (size_t i = distance; result && i < PY_STATE_WORDS; i++) {
		if (words[i] != function || before[i] || !words[i - distance])
			continue;
		tracers = (struct py_tracers *)&words[i - distance];
		displaced = tracers->profile;
		tracers->profile = on_first_event;
		break;
	}
	return result;
}

void python_setprofile_wrap(void)
{
	setprofile = (struct py_builtin *)PySys_GetObject("setprofile");
	if (!setprofile || setprofile->object.type != &PyCFunction_Type ||
	    setprofile->method->flags != PY_ONE_ARGUMENT)
		return;
	machine_copy(&method, setprofile->method, sizeof(method));
	original = method.function;
	method.function = set_and_hold_back;
	setprofile->method = &method;
}
