/*
 * The main thread ends, unless there is an argument. A worker then prints its id, and calls work()
 * before it reads a line and after.
 */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define CALLS 20

static pthread_t leader;

__attribute__((noipa)) int work(int n)
{
	usleep(1000);
	return n + 1;
}

static void *run(void *joins)
{
	int n = 0;

	if (!joins)
		pthread_join(leader, NULL);
	while (n < CALLS)
		n = work(n);
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
	while (n < 2 * CALLS)
		n = work(n);
	puts("ok");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	leader = pthread_self();
	pthread_create(&worker, NULL, run, argv[1]);
	if (argc < 2)
		pthread_exit(NULL);
	return pthread_join(worker, NULL);
}
