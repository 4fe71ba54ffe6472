/* Allocation that cannot fail: running out of memory aborts uktrace, never the traced program. */
#pragma once

#include <stddef.h>
#include <sys/param.h>

#ifndef ARRAY_SIZE /* libiberty has one too */
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

/* A zeroed array of `count` objects, or one such object. */
#define allocate_array(type, count) ((type *)allocate_zeroed(count, sizeof(type)))
#define allocate(type) allocate_array(type, 1)

void *allocate_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(const void *data, size_t size) __attribute__((returns_nonnull));
