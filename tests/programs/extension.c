/* An extension module for any Python. It declares its part of the stable interface itself. */
#include <stddef.h>

#define ONE_ARGUMENT 8
#define STABLE_VERSION 3

struct method {
	const char *name;
	void *(*function)(void *module, void *argument);
	long flags;
	const char *documentation;
};

struct definition {
	long head[5];
	const char *name, *documentation;
	long size;
	struct method *methods;
	void *unused[4];
};

void *PyModule_Create2(struct definition *definition, int version);
void *PyObject_CallObject(void *callable, void *arguments);
void Py_DecRef(void *object);

static __attribute__((noipa)) void *once(void *callback)
{
	return PyObject_CallObject(callback, NULL);
}

static void *twice(void *module, void *callback)
{
	Py_DecRef(once(callback));
	return once(callback);
}

void *PyLong_FromLong(long number);
void *(*volatile maker)(long number) = PyLong_FromLong;

/* The interpreter calls these two as it does a type's slots, with no word to the hook. */
void *leap(long number)
{
	return maker(number);
}

__attribute__((noipa)) long landing(long number)
{
	return number + 1;
}

long hop(long number)
{
	return landing(number);
}

void *PyInit_extension(void)
{
	static struct method methods[] = { { "twice", twice, ONE_ARGUMENT }, { NULL } };
	static struct definition definition = { { 1 }, "extension", NULL, -1, methods };

	return PyModule_Create2(&definition, STABLE_VERSION);
}
