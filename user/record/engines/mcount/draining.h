/*
 * Takes the records of all streams. Those that are behind go to threads of their own, which hold
 * one lock except while they decode, encode or compress plain events.
 */
#pragma once

#include "user/record/engines/mcount/task_registry.h"

/* Returns how many records were taken. */
size_t draining_run(struct task_registry *registry, uint64_t cutoff);
