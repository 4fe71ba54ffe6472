#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/version.h"
#include "user/cli/commands/run.h"
#include "user/cli/options/help.h"
#include "user/record/session/feature_probes.h"
#include "user/view/script/interpreter.h"

#define INDENT 7

static int try_language(const struct interpreter *interpreter, const char *package)
{
	if (!interpreter->open)
		return fail(ENOTSUP, "this build has none; build uktrace with %s", package);
	return interpreter->open("doctor", "", 0) == OUTCOME_DONE ? 0 : -ENOENT;
}

static int try_python(void)
{
	return try_language(&python_interpreter, "libpython3-dev");
}

static int try_lua(void)
{
	return try_language(&lua_interpreter, "libluajit-5.1-dev");
}

static const struct ability {
	const char *name;
	feature_probe *try;
	bool is_engine, needs_bpf;
} abilities[] = {
	{ "Trace programs and Python with hooks (the mcount engine)", try_patching, true },
	{ "Trace any program, and USDT probes (the bpf engine)", try_uprobes, true },
	{ "Set more than 1,000 probes in a file", try_many_uprobes, .needs_bpf = true },
	{ "Hold new processes until they are probed", try_holding, .needs_bpf = true },
	{ "Attach to your own processes (-p, --cgroup, --exe)", try_attaching, .needs_bpf = true },
	{ "Attach to other users' processes", try_other_users, .needs_bpf = true },
	{ "See when a task waited (linux:schedule)", try_switches },
	{ "See why, and who woke it (explain, --sched, --waits)", try_wakers },
	{ "See system calls, page faults and interrupts (-K 1)", try_kernel_frames },
	{ "See the kernel's own functions (-k, -K 2 and more)", try_function_graph },
	{ "Record tracepoints (-E GROUP:NAME@kernel)", try_tracepoints },
	{ "Sample user time (--sample)", try_sampling },
	{ "Sample system time too", try_kernel_sampling },
	{ "Run Python scripts (-S)", try_python },
	{ "Run Lua scripts (-S)", try_lua },
};

static int await_verdict(pid_t child, int fd)
{
	byte_vec text = { 0 };
	int ending = 0, status = 0;

	file_read_rest(fd, &text);
	vec_push(&text, 0);
	waitpid(child, &ending, 0);
	if (WIFSIGNALED(ending))
		status = fail(EPERM, "the attempt was killed (%s); see any seccomp filter",
			      strsignal(WTERMSIG(ending)));
	else if (ending)
		status = fail(ENOTSUP, "%s", (char *)text.items);
	vec_free(&text);
	return status;
}

/* Runs a feature probe in a child, so that it leaves nothing behind and seccomp kills only it. */
static int try_apart(feature_probe *try)
{
	int ends[2], status;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return fail_errno("cannot make a pipe");
	child = fork();
	if (!child) {
		status = try();
		if (status)
			file_write(ends[1], failure(), strlen(failure()));
		_exit(status != 0);
	}
	status = child < 0 ? fail_errno("cannot start a process") : 0;
	close(ends[1]);
	status = status ?: await_verdict(child, ends[0]);
	close(ends[0]);
	return status;
}

static void put_verdict(struct output *output, const struct ability *ability, int status)
{
	output_format(output, "%-4s %s\n", status ? "no" : "yes", ability->name);
	if (!status)
		return;
	output_spaces(output, INDENT);
	help_put_wrapped(output, failure(), INDENT);
}

int doctor_run(struct options *options)
{
	struct output *output;
	struct utsname system;
	bool can_trace = false, has_bpf = false;
	int status;

	options->style.no_pager = true;
	output = output_open(STDOUT_FILENO, &options->style);
	signal(SIGCHLD, SIG_DFL);
	uname(&system);
	output_format(output, "uktrace " UKTRACE_VERSION " on Linux %s (%s), as user %u\n\n",
		      system.release, system.machine, geteuid());
	for (const struct ability *ability = abilities; ability < abilities + ARRAY_SIZE(abilities);
	     ability++) {
		status = ability->needs_bpf && !has_bpf ?
				 fail(ENOTSUP, "this needs the bpf engine") :
				 try_apart(ability->try);
		has_bpf |= !status && ability->try == try_uprobes;
		can_trace |= !status && ability->is_engine;
		put_verdict(output, ability, status);
	}
	status = output_close(output);
	if (!status && !can_trace)
		status =
			fail(ENOTSUP, "neither engine works here; the report says what each needs");
	return command_conclude(status, 0);
}
