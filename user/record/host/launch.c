#include "user/record/host/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/record/host/proc.h"

/* The code that the child may map in between the fork and the exec. */
#define KILOBYTES_BEFORE_EXEC 4096

void launch_raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return fail(errno, "cannot run %s: %s; check the path", path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		return fail(EACCES,
			    "cannot run %s: it is not a regular file; give a program's path", path);
	if (access(path, X_OK))
		return fail(EACCES, "cannot run %s: it is not executable; try 'chmod +x %s'", path,
			    path);
	return 0;
}

int launch_find(const char *name, char **path)
{
	const char *directory = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";

	while (*name && !strchr(name, '/') && directory) {
		int length = (int)strcspn(directory, ":");

		*path = text_format("%.*s/%s", length ?: 1, length ? directory : ".", name);
		if (!check_program(*path))
			return 0;
		free(*path);
		directory = directory[length] ? directory + length + 1 : NULL;
	}
	/* uftrace also takes a bare name from the current directory. */
	*path = text_copy(name);
	if (!strchr(name, '/') && access(name, F_OK))
		return fail(
			ENOENT,
			"cannot find '%s' in PATH or in this directory; give the program's path",
			name);
	return check_program(name);
}

/* Other threads may hold locks, so this makes system calls only. */
static void run_child(int gate, int outcome, const char *path, char **command,
		      const struct inheritance *inheritance)
{
	char byte;
	int error;

	if (TEMP_FAILURE_RETRY(read(gate, &byte, 1)) == 1) {
		if (inheritance->fixes_addresses)
			personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
		setrlimit(RLIMIT_NOFILE, &inheritance->files);
		sigaction(SIGCHLD, &inheritance->child_action, NULL);
		for (uint64_t set = inheritance->ignored; set; set &= set - 1)
			signal(__builtin_ctzll(set) + 1, SIG_IGN);
		sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
		execve(path, command, inheritance->environment);
		error = errno;
		file_write(outcome, &error, sizeof(error));
	}
	_exit(127);
}

/* BPF maps would count towards the program's RSS. libbpf does not say where it has mapped them. */
static void keep_rings_from_children(void)
{
	char *text = proc_text(0, "maps"), *rest = text;

	while (rest) {
		char *line = strsep(&rest, "\n"), *end;
		uintptr_t start = strtoull(line, &end, 16);

		if (strstr(line, "anon_inode:bpf-map"))
			madvise((void *)start, strtoull(end + 1, NULL, 16) - start, MADV_DONTFORK);
	}
	free(text);
}

int launch_prepare(struct launch *launch, const char *path, char **command,
		   const struct inheritance *inheritance)
{
	int gate[2], outcome[2], status = 0;

	if (pipe2(gate, O_CLOEXEC))
		return fail_errno("cannot make a pipe");
	launch->gate = gate[1];
	if (pipe2(outcome, O_CLOEXEC | O_NONBLOCK)) {
		close(gate[0]);
		return fail_errno("cannot make a pipe");
	}
	launch->outcome = outcome[0];
	keep_rings_from_children();
	launch->pid = fork();
	if (!launch->pid) {
		close(gate[1]);
		run_child(gate[0], outcome[1], path, command, inheritance);
	}
	if (launch->pid < 0)
		status = fail_errno("cannot start %s", path);
	else
		launch->copied =
			(long)proc_status_number(launch->pid, "VmRSS:", 10) + KILOBYTES_BEFORE_EXEC;
	close(gate[0]);
	close(outcome[1]);
	return status;
}

void launch_release(struct launch *launch)
{
	file_write(launch->gate, "", 1);
}

bool launch_has_succeeded(struct launch *launch)
{
	return !read(launch->outcome, &launch->error, sizeof(launch->error)) && !launch->error;
}

int launch_failure(struct launch *launch, const char *path)
{
	int error = launch_has_succeeded(launch) ? 0 : launch->error;

	if (!error)
		return fail(ECHILD, "%s was killed before it started; run it again", path);
	if (error == ENOENT)
		return fail(error,
			    "cannot run %s: its dynamic loader is missing; see 'readelf -l %s'",
			    path, path);
	return fail(error, "cannot run %s: %s; check that it runs without uktrace", path,
		    strerror(error));
}

void launch_close(struct launch *launch)
{
	if (launch->gate >= 0)
		close(launch->gate);
	if (launch->outcome >= 0)
		close(launch->outcome);
}
