/* What the arguments of each system call are. Calls are known here by name, on any architecture. */
#pragma once

#include "user/record/sources/syscalls.h"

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
	ARG_DIRECTORY,
	/* Each of the rest is an int whose parts have names. */
	ARG_ACCESS,
	ARG_ACCESS_AT,
	ARG_ADVICE,
	ARG_AT,
	ARG_CLOCK,
	ARG_CLONE_FLAGS,
	ARG_EPOLL,
	ARG_EPOLL_FLAGS,
	ARG_EVENTFD,
	ARG_FAMILY,
	ARG_FCNTL,
	ARG_FD_FLAGS,
	ARG_FILE_FLAGS,
	ARG_FLOCK,
	ARG_FUTEX,
	ARG_IOCTL,
	ARG_LEVEL,
	ARG_MAP,
	ARG_MASKING,
	ARG_MESSAGE,
	ARG_OPEN,
	ARG_PRCTL,
	ARG_PROTECTION,
	ARG_RANDOM,
	ARG_REMAP,
	ARG_RENAME,
	ARG_RESOURCE,
	ARG_SHUTDOWN,
	ARG_SOCKET_FLAGS,
	ARG_SOCKET_OPTION,
	ARG_SOCKET_TYPE,
	ARG_TIMER,
	ARG_UNLINK,
	ARG_WAIT,
	ARG_WAITID,
	ARG_WHENCE,
	ARG_KINDS,
};

struct syscall_signature {
	const char *names; /* of the calls that share it, with a space between two */
	uint8_t arguments[SYSCALL_ARGUMENTS];
	uint8_t result; /* ARG_NONE stands for ARG_LONG */
	/* Or NULL. Mends the kinds of arguments whose meaning depends on another. */
	void (*refine)(const uint64_t *arguments, uint8_t *kinds);
};

/* Never NULL: a call that is not known has six words. */
const struct syscall_signature *syscall_signature_of(const char *name);
