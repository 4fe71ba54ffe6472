#include "mcount-compat/python/functions.h"

#define DEFINED_SLOTS 65536
#define BUILTIN_SLOTS 16384
#define BUILTIN_PROBES 8
#define DEEPEST_NESTING 50

struct builtin {
	uintptr_t key;
	const char *name; /* tells a method from an earlier one that had its memory */
	uint64_t number;
};

static int (*get_extra)(py_object *code, intptr_t slot, void *extra);
static int (*set_extra)(py_object *code, intptr_t slot, void *extra);
static intptr_t number_slot, name_slot;

/* Both are lossy caches: a miss only costs sending the definition again. */
static uint64_t defined[DEFINED_SLOTS];
static struct builtin builtins[BUILTIN_SLOTS + BUILTIN_PROBES];

bool python_functions_prepare(void)
{
	intptr_t (*request)(void (*)(py_object *)) =
		PyUnstable_Eval_RequestCodeExtraIndex ?: _PyEval_RequestCodeExtraIndex;

	if (!get_extra && request) {
		get_extra = PyUnstable_Code_GetExtra ?: _PyCode_GetExtra;
		set_extra = PyUnstable_Code_SetExtra ?: _PyCode_SetExtra;
		number_slot = request(NULL);
		name_slot = request(Py_DecRef);
	}
	return get_extra && set_extra && number_slot >= 0 && name_slot >= 0;
}

/*
 * Python makes room for every slot that has been requested, and calls the release function of each
 * that has room. Slots that the program requests later must not hear of code that it never marked,
 * so new room is cut down to the hook's. The word that points to it is the one that has changed.
 */
static bool fill_slot(py_object *code, intptr_t slot, void *value)
{
	struct py_extras **words = (struct py_extras **)code, *before[PY_CODE_WORDS] = { 0 };
	size_t count = PyCode_Type.fixed_bytes / sizeof(void *);

	count = count < PY_CODE_WORDS ? count : PY_CODE_WORDS;
	machine_copy(before, words, count * sizeof(void *));
	if (set_extra(code, slot, value)) {
		PyErr_Clear();
		return false;
	}
	for (size_t i = 0; i < count; i++)
		if (!before[i] && words[i] && words[i]->count > name_slot &&
		    words[i]->slots[slot] == value)
			words[i]->count = name_slot + 1;
	return true;
}

static uint64_t draw_number(void)
{
	struct python_session *shared = python_shared();

	return shared ? __atomic_add_fetch(&shared->functions, 1, __ATOMIC_RELAXED) : 1;
}

/* Returns whether the thread has yet to define the number, or may have lost that; it then must. */
static bool is_new(uint64_t number)
{
	uint64_t task = thread.cursor.task, mark = number << 32 | (task ^ thread.losses << 22);
	uint64_t *slot = &defined[(number + task * 4099) % DEFINED_SLOTS];

	if (*slot == mark && task)
		return false;
	*slot = mark;
	return true;
}

static void qualify_inside(py_object *code, py_object *outer, int depth)
{
	py_object *constants = python_attribute(code, "co_consts");
	bool is_function = python_number(code, "co_flags") & PY_CODE_FUNCTION;

	for (intptr_t i = 0; constants && i < PyTuple_Size(constants); i++) {
		py_object *inner = PyTuple_GetItem(constants, i), *name, *whole;

		name = inner->type == &PyCode_Type ? python_attribute(inner, "co_name") : NULL;
		if (!name)
			continue;
		whole = outer ? PyUnicode_FromFormat(is_function ? "%U.<locals>.%U" : "%U.%U",
						     outer, name) :
				NULL;
		if (depth < DEEPEST_NESTING)
			qualify_inside(inner, whole ?: name, depth + 1);
		if (whole && !fill_slot(inner, name_slot, whole))
			Py_DecRef(whole);
		Py_DecRef(name);
		PyErr_Clear();
	}
	Py_DecRef(constants);
}

void python_functions_qualify(py_object *code)
{
	py_object *name = python_attribute(code, "co_qualname");

	if (!name && code && code->type == &PyCode_Type)
		qualify_inside(code, NULL, 0);
	Py_DecRef(name);
}

static void add_attribute(struct body *body, py_object *object, const char *name)
{
	py_object *value = python_attribute(object, name);

	python_add_string(body, value);
	Py_DecRef(value);
}

static void define_code(uint64_t number, py_object *code, py_object *frame)
{
	py_object *own_globals = python_attribute(frame, "f_globals");
	py_object *globals = own_globals ?: PyEval_GetGlobals();
	py_object *instructions = python_attribute(code, "co_code");
	py_object *name = python_attribute(code, "co_qualname"), *worked_out = NULL;
	uint64_t size = instructions ? PyObject_Size(instructions) : 0;
	struct body body = { 0 };

	get_extra(code, name_slot, &worked_out);
	python_add_word(&body, size << 32 | (uint32_t)python_number(code, "co_firstlineno"));
	python_add_string(&body, globals ? PyDict_GetItemString(globals, "__name__") : NULL);
	if (name || worked_out)
		python_add_string(&body, name ?: worked_out);
	else
		add_attribute(&body, code, "co_name");
	add_attribute(&body, code, "co_filename");
	python_send(PYTHON_DEFINE, number);
	Py_DecRef(name);
	Py_DecRef(instructions);
	Py_DecRef(own_globals);
}

uint64_t python_code_number(py_object *code, py_object *frame)
{
	uintptr_t number = 0;

	get_extra(code, number_slot, &number);
	if (!number) {
		number = draw_number();
		fill_slot(code, number_slot, (void *)number);
	}
	if (is_new(number))
		define_code(number, code, frame);
	return number;
}

static bool is_type(py_object *object)
{
	return object && PyType_IsSubtype(object->type, &PyType_Type);
}

/* The type that defines a method, among those that `type` inherits from; or NULL. */
static const struct py_type *owner_among(const struct py_type *type, const struct py_method *method)
{
	for (intptr_t i = 0; type->ancestors && i < PyTuple_Size(type->ancestors); i++) {
		const struct py_type *ancestor = (void *)PyTuple_GetItem(type->ancestors, i);

		for (const struct py_method *own = ancestor->methods; own && own->name; own++)
			if (own == method)
				return ancestor;
	}
	return NULL;
}

/* A method is named after the type that defines it, and a function after its module. */
static void add_owner(struct body *body, const struct py_builtin *builtin)
{
	py_object *self = builtin->self;
	const struct py_type *owner = self ? owner_among(self->type, builtin->method) : NULL;

	if (!owner && is_type(self))
		owner = owner_among((struct py_type *)self, builtin->method) ?:
									       (struct py_type *)self;
	if (owner)
		python_add_text(body, owner->name);
	else if (!builtin->module && self && self->type == &PyModule_Type)
		add_attribute(body, self, "__name__");
	else
		python_add_string(body, builtin->module);
}

static void define_builtin(uint64_t number, py_object *callable, const struct py_method *method)
{
	struct body body = { 0 };

	python_add_word(&body, 0);
	if (callable->type == &PyMethodDescr_Type)
		python_add_text(&body, ((struct py_descriptor *)callable)->owner->name);
	else
		add_owner(&body, (struct py_builtin *)callable);
	python_add_text(&body, method->name);
	python_add_text(&body, NULL);
	python_send(PYTHON_DEFINE, number);
}

static uint64_t find_builtin(uintptr_t key, const char *name)
{
	struct builtin *slot = &builtins[(key * 0x9e3779b97f4a7c15 >> 32) % BUILTIN_SLOTS];

	for (int i = 0; i < BUILTIN_PROBES && slot->key && slot->key != key; i++)
		slot++;
	if (slot->key != key || slot->name != name)
		*slot = (struct builtin){ key, name, draw_number() };
	return slot->number;
}

uint64_t python_builtin_number(py_object *callable)
{
	const struct py_builtin *builtin = (void *)callable;
	const struct py_method *method;
	uint64_t number;
	uintptr_t key;

	if (callable->type == &PyMethodDescr_Type) {
		method = ((struct py_descriptor *)callable)->method;
		key = (uintptr_t)method;
	} else if (callable->type == &PyCFunction_Type ||
		   callable->type->base == &PyCFunction_Type) {
		method = builtin->method;
		/* All types share one definition of this. */
		key = python_texts_equal(method->name, "__new__") && is_type(builtin->self) ?
			      (uintptr_t)builtin->self :
			      (uintptr_t)method;
	} else {
		return 0;
	}
	number = find_builtin(key, method->name);
	if (is_new(number))
		define_builtin(number, callable, method);
	return number;
}
