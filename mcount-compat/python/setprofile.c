/*
 * Untraced, a profile function does not hear of the return from the sys.setprofile() that set it.
 * With the hook in place it would, which breaks the `profile` module. So that event is held back.
 */
#include "mcount-compat/python/python.h"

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
