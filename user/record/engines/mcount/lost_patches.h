/* Finds patches that a process has lost in a way that the runtime did not see. */
#pragma once

#include "user/record/engines/mcount/task_registry.h"
#include "user/record/tasks/task.h"

/* `cache` keeps, by binary, a VEC with one patch from each of its pages. */

/* Returns an address in a module whose code is as in the file again, or 0. */
uint64_t lost_patches_find(struct table *cache, const struct task *task);

/* Marks a gap in each process that is found to have lost patches at two calls in a row. */
void lost_patches_check(struct table *cache, struct task_registry *registry);
