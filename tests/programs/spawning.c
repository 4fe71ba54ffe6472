/*
 * Makes children in the way that argv[1] names. Each calls born() and runs this program again,
 * which then loads the library argv[2]. The program and the library each have a constructor.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#ifdef LIBRARY
__attribute__((constructor)) KEEP void library_begins(void)
{
	WORK();
}
#else

#define CHILDREN 3

static char *command[] = { "/proc/self/exe", "child", NULL, NULL };
static const struct clone_args plain_child = { .exit_signal = SIGCHLD };

/* As in Go's runtime, nothing in the code shows which calls these are. */
static volatile long hidden_numbers[] = { SYS_fork, SYS_execve };

static char stack[1 << 16] __attribute__((aligned(16)));

LEAF(born)

__attribute__((constructor)) KEEP void program_begins(void)
{
	WORK();
}

INLINE long bare_call(long number, const void *first, long second, const void *third)
{
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
	return number;
}

KEEP int run_again(void *unused)
{
	born();
	execv(command[0], command);
	_exit(1);
}

KEEP void *run_in_thread(void *unused)
{
	run_again(NULL);
	return NULL;
}

KEEP void *idle(void *unused)
{
	for (;;)
		pause();
}

KEEP void on_alarm(int number)
{
	getppid();
}

#define IS(name) !strcmp(way, name)

/* Returns 0 in a child that is yet to exec. */
INLINE long make_child(const char *way)
{
	pid_t child;

	if (IS("posix_spawn")) {
		born();
		return !posix_spawn(&child, command[0], NULL, NULL, command, environ);
	}
	if (IS("clone_vm"))
		return clone(run_again, stack + sizeof(stack), SIGCHLD | CLONE_VM | CLONE_VFORK,
			     NULL);
	if (IS("clone3"))
		return syscall(SYS_clone3, &plain_child, sizeof(plain_child));
	if (IS("bare_clone3"))
		return bare_call(SYS_clone3, &plain_child, sizeof(plain_child), NULL);
	if (IS("bare_fork"))
		return bare_call(SYS_fork, NULL, 0, NULL);
	if (IS("hidden_calls"))
		return bare_call(hidden_numbers[0], NULL, 0, NULL);
	if (IS("pid_namespace"))
		return syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0);
	if (IS("with_a_handler")) /* which comes due while the task is held before its call */
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 40 }, NULL);
	return fork();
}

INLINE void be_child(const char *way)
{
	pthread_t thread;

	if (IS("daemon"))
		CHECK(!daemon(1, 1));
	if (IS("exec_in_thread") && !pthread_create(&thread, NULL, run_in_thread, NULL))
		idle(NULL);
	born();
	if (IS("syscall_exec"))
		syscall(SYS_execve, command[0], command, environ);
	else if (IS("bare_exec"))
		bare_call(SYS_execve, command[0], (long)command, environ);
	else if (IS("hidden_calls"))
		bare_call(hidden_numbers[1], command[0], (long)command, environ);
	else if (IS("fexecve"))
		fexecve(open(command[0], O_RDONLY), command, environ);
	else
		execv(command[0], command);
	_exit(1);
}

int main(int argc, char **argv)
{
	const char *way = argv[1];
	pthread_t thread;
	int status;

	if (IS("child"))
		return !dlopen(argv[2], RTLD_NOW);
	command[2] = argv[2];
	if (IS("among_threads"))
		CHECK(!pthread_create(&thread, NULL, idle, NULL));
	signal(SIGALRM, on_alarm);
	for (int i = 0; i < CHILDREN; i++) {
		if (IS("vfork")) {
			if (!vfork())
				run_again(NULL);
		} else if (!make_child(way)) {
			be_child(way);
		}
		CHECK(wait(&status) > 0 && !status);
	}
	return 0;
}
#endif
