#include "user/record/session/feature_probes.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/plan/selection/selection.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/host/bpf/bpf_session.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/perf_rings.h"
#include "user/record/host/proc.h"
#include "user/record/host/tracefs.h"

#define RING_SIZE (64 << 10)

int try_patching(void)
{
	size_t size = getpagesize();
	void *code = (void *)(getauxval(AT_ENTRY) / size * size);
	struct pool pool = { 0 };
	int status = pool_open(&pool) ?: pool_prepare_preloading(&pool, NULL);

	if (!status && mprotect(code, size, PROT_READ | PROT_WRITE | PROT_EXEC))
		return fail(
			errno,
			"code cannot be made writable (%s); "
			"lift MemoryDenyWriteExecute or the SELinux rule, or use the bpf engine",
			strerror(errno));
	return status;
}

static void ignore(void *context __attribute__((unused)),
		   const struct record *record __attribute__((unused)),
		   size_t size __attribute__((unused)))
{
}

static struct bpf_session *bpf;

static int load(struct selection selection, bool with_uprobes)
{
	selection.filter = &(struct filter_spec){ 0 };
	return bpf_session_load(ignore, NULL, &selection, with_uprobes, &bpf);
}

/* The executable comes first. */
static int find_entry_offset(struct dl_phdr_info *file, size_t size __attribute__((unused)),
			     void *offset)
{
	uint64_t entry = getauxval(AT_ENTRY) - file->dlpi_addr;

	for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
	     part++)
		if (part->p_type == PT_LOAD && entry - part->p_vaddr < part->p_filesz)
			*(uint64_t *)offset = entry - part->p_vaddr + part->p_offset;
	return 1;
}

int try_uprobes(void)
{
	uint64_t offset = 0, cookie = 0;
	struct link_request request = { open("/proc/self/exe", O_RDONLY | O_CLOEXEC), getpid(),
					.count = 1, &offset, &cookie };
	struct probe_link *link;
	int status = request.file < 0 ? fail_errno("cannot read /proc/self/exe") :
					load((struct selection){ 0 }, true);

	if (status)
		return status;
	dl_iterate_phdr(find_entry_offset, &offset);
	status = bpf_session_link(bpf, &request, &link);
	if (status)
		return fail(-status, "cannot attach a uprobe: %s",
			    kernel_explain_link_failure(status));
	return 0;
}

int try_many_uprobes(void)
{
	if (links_are_single())
		return fail(ENOTSUP,
			    "this kernel has no uprobe_multi links that filter by process; "
			    "narrow the probes with -P or -F, or use Linux 6.10 or later");
	return 0;
}

int try_holding(void)
{
	pid_t child = fork();
	int status = 0;

	if (child < 0)
		return fail_errno("cannot start a process");
	if (!child) {
		pause();
		_exit(0);
	}
	if (ptrace(PTRACE_SEIZE, child, NULL, NULL))
		status = fail(errno,
			      "ptrace is refused (%s), so their first calls may be missed; "
			      "see kernel.yama.ptrace_scope, and any seccomp filter",
			      strerror(errno));
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return status;
}

int try_attaching(void)
{
	uint32_t own = getpid();

	return load((struct selection){ .target.processes = { &own, 1 } }, true);
}

int try_other_users(void)
{
	uint64_t held = proc_status_number(0, "CapEff:", 16);

	if (held >> CAP_SYS_PTRACE & (held >> CAP_DAC_READ_SEARCH | held >> CAP_DAC_OVERRIDE) & 1)
		return 0;
	return fail(EPERM, "reading their mappings and files needs CAP_SYS_PTRACE and "
			   "CAP_DAC_READ_SEARCH; run uktrace with sudo");
}

int try_wakers(void)
{
	return load((struct selection){ 0 }, false);
}

int try_kernel_frames(void)
{
	return load((struct selection){ .kernel.wanted = true }, false);
}

/* A file that is opened for appending, and not written, stays as it is. */
int try_function_graph(void)
{
	int root = try_wakers() ?: tracefs_open();
	char *tracers = root < 0 ? NULL : tracefs_read(root, "available_tracers");
	bool has_tracer = tracers && strstr(tracers, "function_graph");

	if (root < 0)
		return root;
	if (!tracers && errno != ENOENT)
		return fail(errno, "cannot use ftrace (%s); run uktrace with sudo",
			    strerror(errno));
	free(tracers);
	if (!has_tracer)
		return fail(ENOTSUP, "this kernel has no function_graph tracer; "
				     "use one with CONFIG_FUNCTION_GRAPH_TRACER");
	if (bpf_session_state(bpf)->recorder_level)
		return fail(ENOTSUP, "ftrace does not know the tasks of a PID namespace; "
				     "run uktrace on the host");
	if (openat(root, "set_ftrace_pid", O_WRONLY | O_APPEND | O_CLOEXEC) < 0)
		return fail(errno,
			    "ftrace's filter by task is refused (%s); "
			    "run uktrace with sudo, on a kernel that is not locked down",
			    strerror(errno));
	return 0;
}

/* Without privilege, the event needs kernel.perf_event_paranoid at `level` or less. */
static int try_event(struct perf_event_attr attributes, int level)
{
	struct perf_rings rings = { .size = RING_SIZE };
	int status = perf_rings_add(&rings, attributes, getpid(), false);
	char *setting = file_text("/proc/sys/kernel/perf_event_paranoid");
	long present = strtol(setting ?: "", NULL, 10);

	free(setting);
	if (status == -EACCES && present > level)
		return fail(EACCES,
			    "kernel.perf_event_paranoid is %ld; "
			    "run uktrace with sudo, or set that to %d",
			    present, level);
	if (status)
		return fail(-status,
			    "perf events are refused (%s); "
			    "use a kernel with CONFIG_PERF_EVENTS, and allow perf_event_open",
			    strerror(-status));
	return 0;
}

int try_switches(void)
{
	struct perf_event_attr attributes = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1, .exclude_hv = 1,
					      .context_switch = 1 };

	return try_event(attributes, 2) && try_wakers() ? try_event(attributes, 2) : 0;
}

static int try_clock(bool in_kernel)
{
	struct perf_event_attr attributes = { PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = SECOND, .exclude_kernel = !in_kernel,
					      .exclude_hv = 1 };

	return try_event(attributes, in_kernel ? 1 : 2);
}

int try_sampling(void)
{
	return try_clock(false);
}

int try_kernel_sampling(void)
{
	return try_clock(true);
}

int try_tracepoints(void)
{
	struct perf_event_attr attributes = { PERF_TYPE_TRACEPOINT, .sample_period = 1,
					      .sample_type = PERF_SAMPLE_RAW };
	int root = tracefs_open();
	char *id = root < 0 ? NULL : tracefs_read(root, "events/sched/sched_process_exit/id");

	if (root < 0)
		return root;
	if (!id)
		return fail(errno,
			    "cannot read the tracepoints (%s); "
			    "run uktrace with sudo, on a kernel with CONFIG_EVENT_TRACING",
			    strerror(errno));
	attributes.config = strtoull(id, NULL, 10);
	free(id);
	return try_event(attributes, -1);
}
