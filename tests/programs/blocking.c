/*
 * Blocks in the call that argv[1] names while the event that argv[2] names happens. None of the
 * events interrupts an untraced program.
 */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define MILLISECONDS 200

static pthread_t blocked;

KEEP int block(const char *call)
{
	struct timespec time = { 0, MILLISECONDS * 1000000L };
	struct epoll_event event;
	sigset_t none;

	sigemptyset(&none);
	if (!strcmp(call, "epoll_wait"))
		return epoll_wait(epoll_create1(0), &event, 1, MILLISECONDS);
	if (!strcmp(call, "sigtimedwait"))
		return sigtimedwait(&none, NULL, &time) < 0 && errno == EAGAIN ? 0 : -1;
	if (!strcmp(call, "poll"))
		return poll(NULL, 0, MILLISECONDS);
	return nanosleep(&time, NULL);
}

KEEP void *disturb(void *event)
{
	usleep(MILLISECONDS * 1000 / 4);
	if (!strcmp(event, "dlopen"))
		CHECK(dlopen("libm.so.6", RTLD_NOW));
	else if (!strcmp(event, "ignored_signal"))
		pthread_kill(blocked, SIGPIPE);
	else if (!strcmp(event, "fork") && !fork())
		_exit(0);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	blocked = pthread_self();
	signal(SIGPIPE, SIG_IGN);
	if (!strcmp(argv[2], "child_exit") && !fork()) {
		disturb(argv[2]);
		_exit(0);
	}
	CHECK(!pthread_create(&thread, NULL, disturb, argv[2]));
	puts(block(argv[1]) ? strerror(errno) : "undisturbed");
	return pthread_join(thread, NULL);
}
