/*
 * Before 3.12: each thread has one profile function. The hook takes that place wherever it is
 * empty. It has no object, so sys.getprofile() gives None, and it yields to the program's own.
 */
#pragma once

#include "mcount-compat/python/values.h"

bool python_profile_begin(void);

/* The program is about to set or remove a profile function in this thread. */
void python_profile_yield(void);

void python_setprofile_wrap(void);
