/* Prints what a tracer could have changed, once for each time that it is run. */
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenario.h"

LEAF(leaf)

int main(void)
{
	struct rlimit files;
	sigset_t blocked;

	leaf();
	getrlimit(RLIMIT_NOFILE, &files);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	printf("%lu files, SIGINT blocked: %d, first free descriptor: %d\n", files.rlim_cur,
	       sigismember(&blocked, SIGINT), dup(0));
	return 3;
}
