/* The names of flags, signals, errors and the like, for library calls and for system calls. */
#pragma once

#include "user/base/bytes.h"
#include "user/symbols/dwarf/signature.h"

/* The sets that system calls take. */
enum constant_set {
	CONSTANTS_ACCESS,
	CONSTANTS_ACCESS_AT,
	CONSTANTS_AT,
	CONSTANTS_CLOCK,
	CONSTANTS_CLONE_FLAGS,
	CONSTANTS_DIRFD,
	CONSTANTS_EPOLL,
	CONSTANTS_EPOLL_FLAGS,
	CONSTANTS_EVENTFD,
	CONSTANTS_FAMILY,
	CONSTANTS_FCNTL,
	CONSTANTS_FD_FLAGS,
	CONSTANTS_FILE_FLAGS,
	CONSTANTS_FLOCK,
	CONSTANTS_FUTEX,
	CONSTANTS_IOCTL,
	CONSTANTS_LEVEL,
	CONSTANTS_MADVISE,
	CONSTANTS_MESSAGE,
	CONSTANTS_MMAP,
	CONSTANTS_MREMAP,
	CONSTANTS_OPEN,
	CONSTANTS_PRCTL,
	CONSTANTS_PROTECTION,
	CONSTANTS_RANDOM,
	CONSTANTS_RENAME,
	CONSTANTS_RESOURCE,
	CONSTANTS_SHUTDOWN,
	CONSTANTS_SIGMASK,
	CONSTANTS_SOCKET_FLAGS,
	CONSTANTS_SOCKET_OPTION,
	CONSTANTS_SOCKET_TYPE,
	CONSTANTS_TIMER,
	CONSTANTS_UNLINK,
	CONSTANTS_WAIT,
	CONSTANTS_WAITID,
	CONSTANTS_WHENCE,
};

/*
 * For a system call: writes the like of "O_RDONLY|O_CLOEXEC" into the empty `text`, with bits that
 * have no name in hexadecimal. Writes nothing if no part of the number has a name.
 */
void constants_spell(enum constant_set set, uint32_t number, byte_vec *text);

/* For a library call: the set with a name such as `open` or `errno`, or else an empty one. */
struct enumeration constants_find(const char *name);
