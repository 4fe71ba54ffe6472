#include "user/record/injection/obstacles.h"

#include <errno.h>
#include <sys/stat.h>

#include "arch/borrowing.h"
#include "mcount-compat/abi/runtime_abi.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"
#include "user/record/host/shadow_stack.h"

#define USE_PROBES "leave out --engine=mcount to attach with probes"

static bool is_filtered(pid_t process)
{
	index_vec threads = proc_threads(process);
	bool any = false;

	vec_each(thread, &threads)
		any = any || proc_status_number((pid_t)*thread, "Seccomp:", 10);
	vec_free(&threads);
	return any;
}

static bool is_in_other_namespace(pid_t process, const char *kind)
{
	char *path = text_format("/proc/%d/ns/%s", process, kind);
	char *own_path = text_format("/proc/self/ns/%s", kind);
	struct stat its, own;
	bool differs = !stat(path, &its) && !stat(own_path, &own) && its.st_ino != own.st_ino;

	free(path);
	free(own_path);
	return differs;
}

bool obstacles_allow_loan(pid_t process)
{
	return proc_state(process) != 'T' && !is_filtered(process);
}

int obstacles_check(pid_t process)
{
	if (arch_injection_obstacle())
		return fail(ENOTSUP, "%s; " USE_PROBES, arch_injection_obstacle());
	if (is_filtered(process))
		return fail(
			ENOTSUP,
			"it has a seccomp filter, which may kill it for the runtime's system calls; " USE_PROBES);
	if (shadow_stack_in_process(process))
		return fail(
			ENOTSUP,
			"it has a shadow stack, on which no thread can be borrowed; " USE_PROBES);
	if (is_in_other_namespace(process, "pid") || is_in_other_namespace(process, "ipc"))
		return fail(
			ENOTSUP,
			"it is in a PID or IPC namespace of its own; run uktrace in there with nsenter, or " USE_PROBES);
	if (proc_maps_mention(process, "/" RUNTIME_FILE))
		return fail(EBUSY, HAS_HOOKS_ALREADY);
	if (proc_state(process) == 'T')
		return fail(EAGAIN, "it is stopped; send it SIGCONT first");
	return 0;
}
