/* Work for the kernel: system calls, faults and waits. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

KEEP void open_missing(void)
{
	CHECK(open("/no/such/file", O_RDONLY | O_CLOEXEC) < 0);
}

KEEP void write_some(int fd)
{
	for (int i = 0; i < 7; i++)
		CHECK(write(fd, "x", 1) == 1);
}

KEEP void *in_thread(void *unused)
{
	for (int i = 0; i < 500; i++)
		getppid();
	return unused;
}

SCENARIO(files)
{
	int fd = open("/dev/null", O_WRONLY);
	pthread_t thread;

	open_missing();
	write_some(fd);
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		write_some(fd);
		_exit(0);
	}
	wait(NULL);
	return close(fd);
}

/* Nothing but a few instructions lies between the hooks and the system call. */
KEEP void bare_call(void)
{
	long number = SYS_getppid;

#ifdef __aarch64__
	__asm__ volatile("mov x8, %0; svc #0; mov %0, x0" : "+r"(number) : : "x0", "x8", "memory");
#else
	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
#endif
	WORK();
}

LEAF(no_call)

SCENARIO(many_calls)
{
	for (int i = 0; i < 100000; i++) {
		bare_call();
		no_call();
	}
	return 0;
}

SCENARIO(long_path)
{
	char path[400] = "";

	memset(path, 'a', sizeof(path) - 1);
	return !access(path, F_OK);
}

KEEP void touch(char *pages, int count)
{
	for (int i = 0; i < count; i++)
		((volatile char *)pages)[4096L * i] = 1;
}

SCENARIO(faults)
{
	touch(mmap(NULL, 4096L * 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 20);
	return 0;
}

KEEP void spin(long nanoseconds)
{
	struct timespec used;

	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (used.tv_sec * 1000000000 + used.tv_nsec < nanoseconds);
}

SCENARIO(busy)
{
	spin(60000000);
	return 0;
}

KEEP void nap(void)
{
	usleep(3000);
	WORK();
}

static volatile int finished;

KEEP void *bystander(void *unused)
{
	while (!finished)
		WORK();
	return unused;
}

/* Each timer's interrupt falls on the other thread. */
SCENARIO(naps_beside_a_busy_thread)
{
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&thread, NULL, bystander, NULL);
	for (int i = 0; i < 20; i++)
		nap();
	finished = 1;
	return pthread_join(thread, NULL);
}

KEEP void answer(int fd)
{
	usleep(300000);
	CHECK(write(fd, "x", 1) == 1);
	WORK();
}

KEEP void ask(int fd)
{
	char byte;

	CHECK(read(fd, &byte, 1) == 1);
	WORK();
}

SCENARIO(over_loopback)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	CHECK(!bind(listener, (void *)&address, size) && !listen(listener, 1));
	CHECK(!getsockname(listener, (void *)&address, &size));
	CHECK(!connect(client, (void *)&address, size));
	if (!fork()) {
		answer(accept(listener, NULL, NULL));
		_exit(0);
	}
	ask(client);
	return wait(NULL) < 0;
}

SCENARIO(replaced)
{
	if (argc == 1)
		execl("/proc/self/exe", "again", "now", NULL);
	open_missing();
	return 0;
}

SCENARIO(ping_pong)
{
	int pair[2];
	char byte = 0;
	pid_t child;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	child = fork();
	for (int i = 0; i < 40000; i++)
		CHECK((!child || write(pair[0], &byte, 1) == 1) &&
		      read(pair[!child], &byte, 1) == 1 &&
		      (child || write(pair[1], &byte, 1) == 1));
	return child && wait(NULL) < 0;
}
