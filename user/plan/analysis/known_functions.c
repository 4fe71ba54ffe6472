#include "user/plan/analysis/known_functions.h"

#include "user/base/text.h"

static const char *const *const names_by_trait[] = {
	[TRAIT_IS_MAIN] = TEXT_LIST("main"),
	[TRAIT_LEADS_TO_MAIN] = TEXT_LIST("main", "_start", "__libc_start*"),
	[TRAIT_ENDS_THREAD] = TEXT_LIST("pthread_exit", "thrd_exit"),
	[TRAIT_CANCELS_THREAD] = TEXT_LIST("pthread_cancel"),
	[TRAIT_RETURNS_TWICE] =
		TEXT_LIST("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"),
	[TRAIT_BEGINS_CATCH] = TEXT_LIST("__cxa_begin_catch"),
	[TRAIT_SWITCHES_STACKS] =
		TEXT_LIST("swapcontext", "setcontext", "jump_fcontext", "ontop_fcontext",
			  "libucontext_swapcontext", "libucontext_setcontext"),
	[TRAIT_JUMPS_FAR] = TEXT_LIST("longjmp", "_longjmp", "siglongjmp", "__longjmp_chk"),
	[TRAIT_IS_VFORK] = TEXT_LIST("vfork"),
	[TRAIT_INSTALLS_HANDLER] = TEXT_LIST("signal", "sigaction", "sigset", "bsd_signal",
					     "sysv_signal", "__sysv_signal"),
	[TRAIT_RUNS_AS_COPY] = TEXT_LIST("Builtins_*", "v8_Default_embedded_blob*"),
};

bool function_has(const struct function *function, enum function_trait trait)
{
	return text_in_list(function->name, names_by_trait[trait]);
}

/* What GNU ld puts between a call and a function that is out of its reach. */
static bool is_veneer(const char *name)
{
	const char *suffix = text_starts_with(name, "__") ? strrchr(name, '_') : NULL;

	return suffix && !strcmp(suffix, "_veneer");
}

bool function_is_plumbing(const struct function *function)
{
	if (is_veneer(function->name))
		return true;
	return text_is_any(function->name, "_start", "_start_c", "_init", "_fini", "frame_dummy",
			   "register_tm_clones", "deregister_tm_clones", "__do_global_dtors_aux",
			   "__libc_start_main*", "__libc_start_call_main", "libc_start_main_stage2",
			   "__libc_csu_*", "_dl_relocate_static_pie", "__cxa_finalize",
			   "__gmon_start__", "_ITM_*", "_mcleanup", "__xray_*", "mcount", "_mcount",
			   "__fentry__", "__cyg_profile_func_*", "__x86_*", "__llvm_retpoline_*",
			   "__restore_rt", "__start_context", "__cxa_throw", "__cxa_rethrow",
			   "__cxa_begin_catch", "__cxa_end_catch", "_Unwind_Resume",
			   "_Unwind_DebugHook", "call_weak_fn", "init_have_lse_atomics",
			   "__aarch64_*", "__AArch64*", "__morestack*", "__generic_morestack*",
			   "__generic_findstack", "__stack_split_initialize");
}

bool function_never_returns(const struct function *import)
{
	const char *name = import->name;

	if (text_starts_with(name, "__asan_report_"))
		return !strstr(name, "_noabort") && !strstr(name, "_present") &&
		       !strstr(name, "_error");
	if (text_starts_with(name, "_ZSt") && strstr(name, "__throw_"))
		return true;
	return text_is_any(name, "abort", "exit", "_exit", "_Exit", "quick_exit", "pthread_exit",
			   "thrd_exit", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
			   "__assert_fail", "__stack_chk_fail", "__chk_fail", "__cxa_throw",
			   "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid",
			   "__cxa_throw_bad_array_new_length", "__cxa_call_unexpected",
			   "_Unwind_Resume", "_ZSt9terminatev", "__pthread_unwind_next");
}

bool library_is_system(const char *module)
{
	return text_is_any(module, "libc.so*", "libc-2.*", "libm.so*", "libm-2.*", "libpthread*",
			   "libgcc_s.so*", "ld-linux*", "ld-2.*", "ld-musl*");
}

bool function_is_profiling_hook(const struct function *function)
{
	return function->flags & FUNCTION_IMPORT &&
	       text_is_any(function->name, "mcount", "_mcount", "__fentry__");
}

bool function_is_compiler_hook(const struct function *function)
{
	return function_is_profiling_hook(function) ||
	       text_is_any(function->name, "__cyg_profile_func_*");
}

bool function_inspects_caller(const struct function *import)
{
	return function_has(import, TRAIT_RETURNS_TWICE) ||
	       function_has(import, TRAIT_SWITCHES_STACKS) || function_never_returns(import) ||
	       text_is_any(import->name, "backtrace", "_Unwind_*", "unw_*", "_U*_getcontext",
			   "dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr",
			   "__sanitizer_*", "qsort*", "bsearch", "pthread_once", "call_once");
}

bool library_is_c_runtime(const char *module)
{
	return text_is_any(module, "libc.so*", "libc-2.*", "ld-linux*", "ld-2.*");
}

const struct named_intercept intercepted_functions[] = {
	{ "_dl_debug_state", INTERCEPT_LOADER },
	{ "fork", INTERCEPT_FORK },
	{ "_Fork", INTERCEPT_FORK },
	{ "vfork", INTERCEPT_VFORK },
	{ "clone", INTERCEPT_CLONE },
	{ "syscall", INTERCEPT_SYSCALL },
	{ "execve", INTERCEPT_EXECVE },
	{ "execveat", INTERCEPT_EXECVEAT },
	{ "fexecve", INTERCEPT_FEXECVE },
	{ "prctl", INTERCEPT_PRCTL },
	{ "sigaltstack", INTERCEPT_SIGALTSTACK },
	{ "madvise", INTERCEPT_MADVISE },
	{ "mmap", INTERCEPT_MMAP },
	{ "mremap", INTERCEPT_MREMAP },
	{ "mprotect", INTERCEPT_MPROTECT },
	{ "mlockall", INTERCEPT_MLOCKALL },
	{ "getrlimit", INTERCEPT_GETRLIMIT },
	{ "setrlimit", INTERCEPT_SETRLIMIT },
	{ "prlimit", INTERCEPT_PRLIMIT },
	{ "sigaction", INTERCEPT_SIGACTION },
	{ "setcontext", INTERCEPT_SETCONTEXT },
	{ "_dl_find_object", INTERCEPT_FIND_OBJECT },
	/* LeakSanitizer's own, which may be in the program itself. */
	{ "_ZN11__sanitizer14internal_cloneEPFiPvES0_iS0_PiS0_S3_", INTERCEPT_CLONE, true },
	{ NULL },
};
