/* Programs that both uftrace and uktrace record. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

KEEP void c(void)
{
	sink = getpid();
}

KEEP void b(void)
{
	c();
	WORK();
}

KEEP void nap(void)
{
	usleep(2000);
	WORK();
}

KEEP void recurse(int levels)
{
	if (levels)
		recurse(levels - 1);
	else
		c();
	WORK();
}

KEEP void a(void)
{
	b();
	nap();
	c();
	WORK();
}

static volatile int workers_begun;

KEEP void *worker(void *unused)
{
	workers_begun++;
	a();
	return unused;
}

KEEP void run_child(char *program)
{
	if (!fork()) {
		b();
		if (program)
			execl(program, program, "again", NULL);
		exit(0);
	}
	CHECK(wait(NULL) > 0);
}

SCENARIO(plain)
{
	a();
	recurse(2);
	b();
	return 0;
}

SCENARIO(threads)
{
	pthread_t workers[2];

	/* uftrace orders threads by a time that is a little before their first calls. */
	for (int i = 0; i < 2; i++) {
		CHECK(!pthread_create(&workers[i], NULL, worker, NULL));
		while (workers_begun == i)
			WORK();
	}
	recurse(1);
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_join(workers[i], NULL));
	b();
	return 0;
}

/* Opens the library that $PLUGIN names, renames itself, and ends inside a function. */
SCENARIO(plugin)
{
	const char *path = getenv("PLUGIN");
	void *library = path ? dlopen(path, RTLD_NOW) : NULL;

	CHECK(library);
	((void (*)(void))dlsym(library, "a"))();
	prctl(PR_SET_NAME, "renamed");
	recurse(1);
	exit(0);
}

SCENARIO(children)
{
	if (argc > 1) {
		recurse(1);
		return 0;
	}
	run_child(NULL);
	run_child(argv[0]);
	a();
	return 0;
}

SCENARIO(deep)
{
	recurse(1500);
	return 0;
}
