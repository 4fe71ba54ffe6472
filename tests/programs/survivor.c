/*
 * Works in rounds, with threads, children, libraries, signals and waits, and checks each result.
 * Prints its process id, and stops when its input ends or after the rounds that its argument gives.
 */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static volatile sig_atomic_t signals;
static jmp_buf way_back;

KEEP long fibonacci(long n)
{
	long result = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);

	WORK();
	return result;
}

KEEP void on_signal(int number)
{
	signals++;
}

KEEP void *in_thread(void *n)
{
	return (void *)fibonacci((long)n);
}

KEEP void jump(void)
{
	longjmp(way_back, 1);
}

KEEP void use_child(char *program, int execs)
{
	pid_t child = fork();
	int status;

	if (!child && execs)
		execl(program, program, "0", "quiet", NULL);
	if (!child)
		_exit(fibonacci(4) != 3);
	CHECK(waitpid(child, &status, 0) == child && !status);
}

KEEP void use_library(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	double (*root)(double) = library ? dlsym(library, "sqrt") : NULL;

	CHECK(root && root(49) == 7 && !dlclose(library));
}

KEEP void one_round(int round, char *program)
{
	pthread_t thread;
	void *result;

	CHECK(!pthread_create(&thread, NULL, in_thread, (void *)5) && fibonacci(6) == 8);
	CHECK(!pthread_join(thread, &result) && result == (void *)5);
	CHECK(!raise(SIGUSR1) && signals == round + 1);
	if (!setjmp(way_back))
		jump();
	if (round % 4 == 1)
		use_child(program, round % 8 == 1);
	if (round % 4 == 2)
		use_library();
}

int main(int argc, char **argv)
{
	int rounds = argc > 1 ? atoi(argv[1]) : -1, round = 0;

	if (argc > 2)
		return fibonacci(4) != 3;
	signal(SIGUSR1, on_signal);
	dprintf(1, "%d\n", getpid());
	while (round != rounds) {
		int ready = poll(&(struct pollfd){ 0, POLLIN }, rounds < 0, 1 + round / 8);

		CHECK(ready >= 0);
		if (ready && rounds < 0)
			rounds = round + 8;
		else
			one_round(round++, argv[0]);
	}
	puts("correct");
	return 0;
}
