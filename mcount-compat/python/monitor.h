/*
 * From 3.12 on: sys.monitoring serves all threads, and leaves room for the program's profilers. The
 * hook steps aside whenever the program mentions its tool, and then takes one that is free.
 */
#pragma once

#include "mcount-compat/python/values.h"

bool python_monitor_begin(void);
