#include "user/view/output/pager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/error.h"

#define SHELL_CANNOT_EXECUTE 126
#define SHELL_NOT_FOUND 127

static pid_t spawn_reading(char *const *arguments, int input)
{
	posix_spawn_file_actions_t actions;
	pid_t process;

	if (posix_spawn_file_actions_init(&actions))
		return 0;
	if (posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
	    posix_spawnp(&process, arguments[0], &actions, NULL, arguments, environ))
		process = 0;
	posix_spawn_file_actions_destroy(&actions);
	return process;
}

void pager_start(struct pager *pager)
{
	char *command = getenv("PAGER");
	char *const chosen[] = { "/bin/sh", "-c", command, NULL };
	char *const fallback[] = { "less", NULL };
	sighandler_t on_broken_pipe;
	int ends[2];

	*pager = (struct pager){ .command = command ?: fallback[0] };
	if (!*pager->command || !strcmp(pager->command, "cat") || pipe2(ends, O_CLOEXEC))
		return;
	/* Quit if one screen is enough, keep colours, cut long lines, and leave the text behind. */
	setenv("LESS", "FRSX", 0);
	/* An ignored signal would stay so in the pager, which may be a pipeline. */
	on_broken_pipe = signal(SIGPIPE, SIG_DFL);
	pager->process = spawn_reading(command ? chosen : fallback, ends[0]);
	signal(SIGPIPE, on_broken_pipe);
	close(ends[0]);
	if (!pager->process) {
		close(ends[1]);
		return;
	}
	pager->fd = ends[1];
	/* Ctrl-C is for the pager. If it ended us, the shell and the pager would share the tty. */
	signal(SIGINT, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
}

int pager_finish(struct pager *pager)
{
	int status;

	close(pager->fd);
	if (TEMP_FAILURE_RETRY(waitpid(pager->process, &status, 0)) < 0)
		return fail_errno("cannot wait for the pager");
	if (WIFEXITED(status) &&
	    (WEXITSTATUS(status) == SHELL_NOT_FOUND || WEXITSTATUS(status) == SHELL_CANNOT_EXECUTE))
		return fail(ENOENT, "cannot run the pager '%s'; correct PAGER, or use --no-pager",
			    pager->command);
	return 0;
}
