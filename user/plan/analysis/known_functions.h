/* Functions of the C and C++ runtimes whose behaviour the planner must know by name. */
#pragma once

#include "mcount-compat/abi/runtime_abi.h"
#include "user/symbols/module.h"

/* Start-up code, compiler hooks and the plumbing of exceptions: in no one's call graph. */
bool function_is_plumbing(const struct function *function);

bool function_is_main(const struct function *function);

/* main(), or the start-up code that leads to it. */
bool function_leads_to_main(const struct function *function);

bool function_ends_thread(const struct function *function);
bool function_cancels_thread(const struct function *function);

bool function_never_returns(const struct function *import);

/* A jump from far below may resume at its return address, as with setjmp. */
bool function_returns_twice(const struct function *function);

/* It is called first in a catch block. */
bool function_begins_catch(const struct function *function);

/* It may return on another stack, or not before other stacks have run. */
bool function_switches_stacks(const struct function *function);

/* It keeps its return address in a register, so its frame is empty while it runs. */
bool function_is_vfork(const struct function *function);

bool function_installs_signal_handler(const struct function *function);

/* Libraries whose calls to other libraries are left out even with --nest-libcall. */
bool library_is_system(const char *module);

/* The import that -pg has every function call. */
bool function_is_profiling_hook(const struct function *function);

/* That, or one of those that -finstrument-functions has them call. */
bool function_is_compiler_hook(const struct function *function);

/* It looks at its return address or walks the stack, or may call back into code that does. */
bool function_inspects_caller(const struct function *import);

/* The program runs a copy of it at another address, as V8 does with its builtins. */
bool function_is_copied(const struct function *function);

/* The C library or the dynamic loader, and those of their functions that the runtime intercepts. */
bool library_is_c_runtime(const char *module);

extern const struct named_intercept {
	const char *name;
	enum intercept intercept;
	bool in_any_module;
} intercepted_functions[];
