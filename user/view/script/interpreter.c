#include "user/view/script/interpreter.h"

#include <dlfcn.h>
#include <errno.h>

#include "user/base/error.h"

const char *const callback_names[CALLBACKS] = {
	[CALLBACK_BEGIN] = "uftrace_begin",
	[CALLBACK_ENTRY] = "uftrace_entry",
	[CALLBACK_EXIT] = "uftrace_exit",
	[CALLBACK_EVENT] = "uftrace_event",
	[CALLBACK_END] = "uftrace_end",
	[CALLBACK_LIFECYCLE] = "uktrace_lifecycle",
	[CALLBACK_PROCESS_BEGIN] = "uktrace_process_begin",
	[CALLBACK_PROCESS_END] = "uktrace_process_end",
	[CALLBACK_THREAD_BEGIN] = "uktrace_thread_begin",
	[CALLBACK_THREAD_END] = "uktrace_thread_end",
	[CALLBACK_FORK] = "uktrace_fork",
	[CALLBACK_EXEC] = "uktrace_exec",
	[CALLBACK_LIBRARY_LOAD] = "uktrace_library_load",
	[CALLBACK_LIBRARY_UNLOAD] = "uktrace_library_unload",
	[CALLBACK_SIGNAL] = "uktrace_signal",
};

int interpreter_import(const char *library, const char *package, const struct import *imports,
		       size_t count)
{
	void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);

	for (size_t i = 0; handle && i < count; i++) {
		void *address = dlsym(handle, imports[i].name);

		memcpy(imports[i].pointer, &address, sizeof(address));
		if (!address)
			handle = NULL;
	}
	return handle ? 0 :
			fail(ELIBACC, "cannot run the script: %s; install %s", dlerror(), package);
}
