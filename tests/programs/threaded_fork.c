/* The main thread forks beside another, and the child lives for a while. */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(void)
{
	pthread_t thread;
	int status;

	pthread_create(&thread, NULL, idle, NULL);
	if (!fork())
		_exit(usleep(500000));
	wait(&status);
	puts(status ? "failed" : "ok");
	return 0;
}
