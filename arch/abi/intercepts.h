/* The functions of the C library and the unwinder whose calls the recorder needs to hear of. */
#pragma once

enum intercept {
	INTERCEPT_LOADER,
	INTERCEPT_FORK,
	INTERCEPT_VFORK,
	INTERCEPT_CLONE,
	INTERCEPT_SYSCALL,
	INTERCEPT_EXECVE,
	INTERCEPT_EXECVEAT,
	INTERCEPT_FEXECVE,
	INTERCEPT_PRCTL,
	INTERCEPT_SIGALTSTACK, /* from here to INTERCEPT_PRLIMIT: those about memory */
	INTERCEPT_MADVISE,
	INTERCEPT_MMAP,
	INTERCEPT_MREMAP,
	INTERCEPT_MPROTECT,
	INTERCEPT_MLOCKALL,
	INTERCEPT_GETRLIMIT,
	INTERCEPT_SETRLIMIT,
	INTERCEPT_PRLIMIT,
	INTERCEPT_FIND_OBJECT, /* an unwinder looks for the call-frame information of an address */
	INTERCEPT_WALK,
	INTERCEPT_SIGACTION,
	INTERCEPT_SETCONTEXT,

	/* The steps of an exception, which both engines report, each with a value. */
	INTERCEPT_THROW, /* the address of the type's description */
	INTERCEPT_RETHROW,
	INTERCEPT_RAISE, /* by any language: the exception's class */
	INTERCEPT_FORCE, /* a thread exits, or is cancelled */
	INTERCEPT_LAND, /* the stack pointer with which a handler or a clean-up is about to run */
	INTERCEPT_RESUME, /* the same in LLVM's unwinder */
	INTERCEPT_CATCH,
};
