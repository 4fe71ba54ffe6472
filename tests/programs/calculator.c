/*
 * Is driven as puppet.c is, and lets any process of its user trace it.
 *   N X          multiplies              load FILE    loads library.c, and calls it
 *   filter       takes a seccomp filter that allows everything
 *   lock         locks its memory        hand over    goes on in a new thread, and says which
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "scenario.h"

KEEP double scale(int count, double factor)
{
	return count * factor;
}

static void filter(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }))
		exit(1);
	puts("filtered");
}

LEAF(call_back)

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		exit(1);
	((void (*)(void (*)(void)))dlsym(library, "library_serve"))(call_back);
	puts("loaded");
}

static void *serve(void *unused)
{
	char order[4096], *rest;
	pthread_t thread;

	printf("%d\n", gettid());
	while (!fflush(stdout) && fgets(order, sizeof(order), stdin)) {
		int count = (int)strtol(order, &rest, 10);

		*strchr(order, '\n') = 0;
		if (rest != order)
			printf("%g\n", scale(count, strtod(rest, NULL)));
		else if (!strcmp(order, "filter"))
			filter();
		else if (!strcmp(order, "lock"))
			puts(mlockall(MCL_CURRENT | MCL_FUTURE) ? "failed" : "locked");
		else if (strcmp(order, "hand over") != 0)
			load(order + strlen("load "));
		else if (!pthread_create(&thread, NULL, serve, NULL))
			pthread_exit(NULL);
	}
	exit(0);
}

int main(void)
{
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	serve(NULL);
}
