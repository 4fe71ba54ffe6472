/*
 * A server that forks. It prints its process id, then obeys each line of its input. Each new
 * process prints its own id, and then makes a call and prints a line for each SIGUSR1.
 *   worker      forks one                     grandchild   forks one that forks another
 *   stranger    forks one that runs sleep     work         makes the call itself
 *   swarm       forks workers and children that end at once, until the next line
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define LARGEST_SWARM 24
#define SWARM_MILLISECONDS 20

static sigset_t orders;

LEAF(step)

KEEP void work(void)
{
	step();
	dprintf(1, "worked\n");
}

KEEP void serve(void)
{
	dprintf(1, "%d\n", getpid());
	for (;;)
		if (sigwaitinfo(&orders, NULL) > 0)
			work();
}

KEEP void swarm(void)
{
	for (int i = 0; !poll(&(struct pollfd){ 0, POLLIN }, 1, SWARM_MILLISECONDS); i++) {
		pid_t brief = fork();

		if (!brief)
			_exit(0);
		if (i < LARGEST_SWARM && !fork())
			serve();
		waitpid(brief, NULL, 0);
	}
}

KEEP void become(const char *role)
{
	if (!strcmp(role, "stranger\n"))
		execlp("sh", "sh", "-c", "echo $$; exec sleep 600", NULL);
	if (!strcmp(role, "grandchild\n"))
		fork();
	serve();
}

int main(void)
{
	char order[64];

	sigaddset(&orders, SIGUSR1);
	sigprocmask(SIG_BLOCK, &orders, NULL);
	dprintf(1, "%d\n", getpid());
	while (fgets(order, sizeof(order), stdin)) {
		if (!strcmp(order, "work\n"))
			work();
		else if (!strcmp(order, "swarm\n"))
			swarm();
		else if (!fork())
			become(order);
	}
	return 0;
}
