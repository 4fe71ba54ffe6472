/* What the arguments of each system call are. Calls are known here by name, on any architecture. */
#pragma once

#include "user/plan/values/constants.h"

#define SYSCALL_ARGUMENTS 6

enum argument_kind {
	ARG_NONE, /* the call has no more arguments */
	ARG_INT,
	ARG_LONG,
	ARG_BITS, /* an int, in hexadecimal */
	ARG_WORD, /* a long, in hexadecimal */
	ARG_POINTER,
	ARG_STRING,
	ARG_FD,
	ARG_MODE,
	ARG_SIGNAL,
	ARG_CLONE, /* flags, and the signal of the child's end */
	ARG_NAMED, /* and up: an int that a set of constants has names for */
};

#define NAMED(set) (ARG_NAMED + CONSTANTS_##set)

struct syscall_signature {
	const char *names; /* of the calls that share it, with a space between two */
	uint8_t arguments[SYSCALL_ARGUMENTS];
	uint8_t result; /* ARG_NONE stands for ARG_LONG */
	/* Or NULL. Mends the kinds of arguments whose meaning depends on another. */
	void (*refine)(const uint64_t *arguments, uint8_t *kinds);
};

/* Never NULL: a call that is not known has six words. */
const struct syscall_signature *syscall_signature_of(const char *name);
