/* Functions of the C and C++ runtimes whose behaviour the planner must know by name. */
#pragma once

#include "mcount-compat/abi/runtime_abi.h"
#include "user/symbols/module.h"

enum function_trait {
	TRAIT_IS_MAIN,
	TRAIT_LEADS_TO_MAIN, /* main() itself, or start-up code */
	TRAIT_ENDS_THREAD,
	TRAIT_CANCELS_THREAD,
	TRAIT_RETURNS_TWICE, /* as setjmp() does: a long jump may arrive at its return address */
	TRAIT_BEGINS_CATCH, /* it is the first call in a catch block */
	TRAIT_SWITCHES_STACKS, /* it may return on another stack, or after other stacks have run */
	TRAIT_JUMPS_FAR, /* it leaves frames without returning from them */
	TRAIT_IS_VFORK, /* it keeps its return address in a register, so its frame is empty */
	TRAIT_INSTALLS_HANDLER, /* of a signal */
	TRAIT_RUNS_AS_COPY, /* at another address, as V8's built-ins do */
};

bool function_has(const struct function *function, enum function_trait trait);

/* Start-up code, compiler hooks and exception support, which no call graph shows. */
bool function_is_plumbing(const struct function *function);

bool function_never_returns(const struct function *import);

/* Libraries whose calls to other libraries are left out even with --nest-libcall. */
bool library_is_system(const char *module);

/* The import that -pg has every function call. */
bool function_is_profiling_hook(const struct function *function);

/* The same, or one of the hooks of -finstrument-functions. */
bool function_is_compiler_hook(const struct function *function);

/* It looks at its return address or walks the stack, or may call back into code that does. */
bool function_inspects_caller(const struct function *import);

/* Whether a file is the C library or the dynamic loader; and what the runtime intercepts there. */
bool library_is_c_runtime(const char *module);

extern const struct named_intercept {
	const char *name;
	enum intercept intercept;
	bool in_any_module;
} intercepted_functions[];
