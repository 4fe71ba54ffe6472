/* Several threads at once make threads and processes, which end in all the ways that they can. */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define WORKERS 3
#define ROUNDS 2

KEEP void *do_nothing(void *unused)
{
	return unused;
}

KEEP void *wait_for_ever(void *unused)
{
	while (pause())
		WORK();
	return unused;
}

KEEP void *run_true(void *unused)
{
	execl("/bin/true", "true", NULL);
	return unused;
}

KEEP void be_child(int way)
{
	pthread_t thread;

	pthread_create(&thread, NULL, wait_for_ever, NULL);
	if (way == 0)
		_exit(3);
	if (way == 1)
		raise(SIGTERM);
	pthread_create(&thread, NULL, run_true, NULL);
	wait_for_ever(NULL);
}

KEEP void *work(void *unused)
{
	for (int i = 0; i < 4 * ROUNDS; i++) {
		pthread_t thread;
		pid_t child;

		CHECK(!pthread_create(&thread, NULL, do_nothing, NULL));
		pthread_join(thread, NULL);
		if (i % 4 == 3)
			CHECK(!posix_spawn(&child, "/bin/false", NULL, NULL,
					   (char *[]){ "false", NULL }, (char *[]){ NULL }));
		else
			child = fork();
		if (!child)
			be_child(i % 4);
		waitpid(child, NULL, 0);
	}
	return unused;
}

int main(void)
{
	pthread_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		CHECK(!pthread_create(&workers[i], NULL, work, NULL));
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
