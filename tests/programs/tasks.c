/* Threads and processes. Those that run another program take its path as their argument. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

LEAF(step)
LEAF(in_parent)

KEEP void in_child(void)
{
	step();
	WORK();
}

INLINE int reap(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	in_parent();
	return status != 0;
}

INLINE void run_thread(void *(*start)(void *), void *argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, start, argument));
	pthread_join(thread, NULL);
}

KEEP void *worker(void *steps)
{
	for (long i = 0; i < (long)steps; i++)
		step();
	return NULL;
}

SCENARIO(parallel_threads)
{
	pthread_t threads[4];

	for (long i = 0; i < 4; i++)
		CHECK(!pthread_create(&threads[i], NULL, worker, (void *)(1000 * (i + 1))));
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

/* Each thread inherits the stack of the one before. */
SCENARIO(serial_threads)
{
	for (int i = 0; i < 100; i++)
		run_thread(worker, (void *)1);
	return 0;
}

KEEP void *survivor(void *leader)
{
	pthread_join((pthread_t)leader, NULL);
	in_child();
	return NULL;
}

SCENARIO(leader_leaves_first)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, survivor, (void *)pthread_self()));
	pthread_exit(NULL);
}

/* A join returns while the kernel is still ending the thread. */
KEEP void *late_survivor(void *unused)
{
	char status[64] = "";
	int fd = open("/proc/self/stat", O_RDONLY);

	while (!strstr(status, ") Z ")) {
		usleep(10000);
		CHECK(pread(fd, status, sizeof(status) - 1, 0) > 0);
	}
	in_child();
	return unused;
}

SCENARIO(leader_is_gone_first)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, late_survivor, NULL));
	pthread_exit(NULL);
}

SCENARIO(plain_fork)
{
	pid_t child = fork();

	if (child)
		return reap(child);
	in_child();
	return 0;
}

/* Twenty children at once, each with a child of its own. */
SCENARIO(fork_tree)
{
	for (int i = 0; i < 20; i++) {
		if (fork())
			continue;
		if (fork())
			wait(NULL);
		in_child();
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

INLINE int split(pid_t child)
{
	if (child)
		return reap(child);
	in_child();
	_exit(0);
}

KEEP void *forker(void *unused)
{
	CHECK(!split(fork()));
	return NULL;
}

SCENARIO(fork_in_thread)
{
	run_thread(forker, NULL);
	return 0;
}

/* Each of three generations is a thread, and the process that it forks. */
KEEP void *breeder(void *generations)
{
	pid_t child = fork();

	if (child)
		return (void *)(long)reap(child);
	in_child();
	if ((long)generations > 1)
		run_thread(breeder, (char *)generations - 1);
	_exit(0);
}

SCENARIO(generations_on_cue)
{
	char cue;

	CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &cue, 1) == 1);
	run_thread(breeder, (void *)3);
	return write(STDOUT_FILENO, "done\n", 5) != 5;
}

SCENARIO(plain_vfork)
{
	return split(vfork());
}

SCENARIO(raw_clone)
{
	return split(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
}

KEEP int cloned(void *unused)
{
	in_child();
	return 0;
}

/* With an argument, the child shares the memory without being a thread. */
SCENARIO(clone_with_stack)
{
	static char stack[1 << 16] __attribute__((aligned(16)));

	return reap(clone(cloned, stack + sizeof(stack), SIGCHLD | (argc > 1 ? CLONE_VM : 0), 0));
}

SCENARIO(plain_exec)
{
	step();
	execv(argv[1], argv + 1);
	in_parent();
	return 0;
}

KEEP void *replacer(void *command)
{
	execv(*(char **)command, command);
	return NULL;
}

SCENARIO(exec_in_thread)
{
	run_thread(replacer, argv + 1);
	return 1;
}

INLINE int exec_in(pid_t child, char **command)
{
	if (child)
		return reap(child);
	execv(command[0], command);
	_exit(1);
}

SCENARIO(fork_and_exec)
{
	return exec_in(fork(), argv + 1);
}

SCENARIO(vfork_and_exec)
{
	return exec_in(vfork(), argv + 1);
}

SCENARIO(spawn)
{
	pid_t child;

	CHECK(!posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ));
	return reap(child);
}

SCENARIO(through_shell)
{
	CHECK(!system(argv[1]));
	in_parent();
	return 0;
}

SCENARIO(rename_and_leave)
{
	_exit(prctl(PR_SET_NAME, "renamed"));
}

/* The daemon has closed its streams and lost its parent long before it does its work. */
SCENARIO(become_daemon)
{
	CHECK(!daemon(1, 0));
	usleep(300000);
	in_child();
	return 0;
}
