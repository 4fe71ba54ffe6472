/*
 * Numbers Python's functions. A code object carries its number, so the hook keeps none alive. The
 * recorder reads each thread's records by themselves, so each thread defines what it uses.
 */
#pragma once

#include "mcount-compat/python/messages.h"

/* The first must have succeeded before the others are called. */
bool python_functions_prepare(void);

/* Before 3.11 code does not know its qualified name, so this works them out for a whole module. */
void python_functions_qualify(py_object *code);

/* These also send the definition if this thread has not yet. A NULL frame is the current one. */
uint64_t python_code_number(py_object *code, py_object *frame);

/* 0 unless the callable is a function or a method written in C. */
uint64_t python_builtin_number(py_object *callable);
