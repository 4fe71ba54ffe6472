/* Work that is done in the kernel's own functions. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static int output;

KEEP void emit(void)
{
	if (write(output, "text\n", 5) != 5)
		_exit(1);
}

KEEP void touch(volatile char *page)
{
	*page = 1;
}

KEEP void *in_thread(void *unused)
{
	emit();
	return unused;
}

int every_kind(void)
{
	pthread_t thread;

	output = open("/dev/null", O_WRONLY);
	emit();
	touch(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	usleep(300000); /* too long a pause for the time field of an event of ftrace */
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		emit();
		_exit(0);
	}
	return wait(NULL) < 0;
}

int many_forks(void)
{
	output = open("/dev/null", O_WRONLY);
	for (int i = 0; i < 300; i++) {
		pid_t child = fork();

		emit();
		if (!child)
			_exit(0);
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

/* Says when it runs, and writes when its input ends. */
int on_request(void)
{
	output = open("/dev/null", O_WRONLY);
	puts("running");
	fflush(stdout);
	while (getchar() != EOF)
		;
	emit();
	return 0;
}

/* One system call that makes tens of thousands of calls. */
int flood(void)
{
	return mmap(NULL, 16 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
		    0) == MAP_FAILED;
}
