/* System calls: their names, and what their arguments and results mean. */
#pragma once

#include "user/record/sources/syscalls/syscall_signatures.h"
#include "user/store/values.h"

/* Such as "openat"; NULL for a number that is not known. */
const char *syscall_name(uint32_t number);

/* Bit N says that argument N, counted from 0, points to a path or a name. At most two do. */
uint8_t syscall_string_arguments(uint32_t number);

/* Whether the first argument is a descriptor, on which the call may wait. */
bool syscall_takes_descriptor(uint32_t number);
bool syscall_takes_futex(uint32_t number);

/* `strings` has those of the string arguments, in order; NULL for one that could not be read. */
const uint8_t *syscall_put_arguments(struct value_builder *builder, uint32_t number,
				     const uint64_t arguments[SYSCALL_ARGUMENTS],
				     const char *const strings[2]);
const uint8_t *syscall_put_result(struct value_builder *builder, uint32_t number, int64_t result);
