/* Stands in for an interpreter that is built with a sanitizer, as far as the runtime first calls
 * it. */
#include <stdio.h>

static void *allocator[5], *hooks[2];

const char *Py_GetVersion(void)
{
	return "3.11";
}

void PyMem_GetAllocator(int domain, void **copy)
{
	for (int i = 0; i < 5; i++)
		copy[i] = allocator[i];
}

void PyMem_SetAllocator(int domain, void **copy)
{
	for (int i = 0; i < 5; i++)
		allocator[i] = copy[i];
}

int PySys_AddAuditHook(void *hook, void *context)
{
	hooks[!!context] = hook;
	return 0;
}

int main(void)
{
	fputs(hooks[0] ? "hooked\n" : "alone\n", stderr);
	return 0;
}
