/*
 * restless THREADS: is driven as puppet.c is. Its threads compute, throw, switch fibers and block
 * in all kinds of system call, under a storm of signals, and check every result. Each line that it
 * reads is answered once all of them have made progress. Any fault is printed, and ends it.
 */
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

#define MOST_THREADS 256
#define STACK_BYTES (64 << 10)
#define LARGE (256 << 10) /* more than a pipe or a socket holds */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))

static std::atomic<unsigned long> progress[MOST_THREADS];
static pthread_t threads[MOST_THREADS];
static int thread_count, pipe_ends[2], socket_ends[2];

static void give_up(const char *condition)
{
	printf("not so: %s (errno %d)\n", condition, errno);
	fflush(stdout);
	_exit(1);
}

/* Its first instructions are short, so a jump overwrites several. */
KEEP unsigned long mix(unsigned long a, unsigned long b)
{
	return (a ^ b) + (a << 3);
}

KEEP unsigned long fold(unsigned long depth, unsigned long value)
{
	return depth ? mix(fold(depth - 1, value), depth) : value;
}

KEEP double scale(double value, double factor)
{
	return value * factor + 1;
}

static void check_arithmetic(unsigned long seed)
{
	unsigned long expected = seed;

	for (unsigned long depth = 1; depth <= 8; depth++)
		expected = (expected ^ depth) + (expected << 3);
	REQUIRE(fold(8, seed) == expected);
	REQUIRE(scale((double)(seed % 1024), 0.5) == (double)(seed % 1024) / 2 + 1);
}

/* It lasts, so that a stop often finds its frame on a stack. */
static void on_signal(int number)
{
	for (int i = 0; i < 200; i++)
		check_arithmetic(number + i);
}

static void compute(unsigned long round)
{
	for (int i = 0; i < 2000; i++)
		check_arithmetic(round + i);
}

KEEP void thrower(unsigned long depth, unsigned long value)
{
	if (!depth)
		throw value;
	thrower(depth - 1, value);
	WORK();
}

static void throw_and_catch(unsigned long round)
{
	try {
		thrower(4, round);
		give_up("an exception was thrown");
	} catch (unsigned long caught) {
		REQUIRE(caught == round);
	}
}

static thread_local ucontext_t home, fiber;
static thread_local unsigned long fiber_turns;

KEEP void yield_from(int depth)
{
	if (depth)
		yield_from(depth - 1);
	else
		swapcontext(&fiber, &home);
	WORK();
}

static void run_fiber()
{
	for (;; fiber_turns++) {
		check_arithmetic(fiber_turns);
		yield_from(3);
	}
}

static void switch_fibers(unsigned long round)
{
	if (!round) {
		getcontext(&fiber);
		fiber.uc_stack = { malloc(STACK_BYTES), 0, STACK_BYTES };
		makecontext(&fiber, run_fiber, 0);
	}
	swapcontext(&home, &fiber);
	REQUIRE(fiber_turns == round);
}

static void compute_with_signal_stack(unsigned long round)
{
	if (!round) {
		stack_t stack = { malloc(STACK_BYTES), 0, STACK_BYTES };

		sigaltstack(&stack, nullptr);
	}
	compute(round);
}

static long long now()
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* None of these may be interrupted, or end before its time. */
static void wait_for_timeout(unsigned long round)
{
	static thread_local int epoll = epoll_create1(0), ends[2];
	const struct timespec time = { 0, 5000000 };
	struct timeval old_time = { 0, 5000 };
	long long start = now();
	struct epoll_event event;
	sigset_t unsent;

	if (!round)
		socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &old_time, sizeof(old_time));
	sigemptyset(&unsent);
	sigaddset(&unsent, SIGUSR2);
	if (round % 6 == 0)
		REQUIRE(epoll_wait(epoll, &event, 1, 5) == 0);
	else if (round % 6 == 1)
		REQUIRE(nanosleep(&time, nullptr) == 0);
	else if (round % 6 == 2)
		REQUIRE(poll(nullptr, 0, 5) == 0);
	else if (round % 6 == 3)
		REQUIRE(select(0, nullptr, nullptr, nullptr, &old_time) == 0);
	else if (round % 6 == 4)
		REQUIRE(sigtimedwait(&unsent, nullptr, &time) < 0 && errno == EAGAIN);
	else
		REQUIRE(read(ends[0], &event, 1) < 0 && errno == EAGAIN);
	REQUIRE(round % 6 == 5 || now() - start >= time.tv_nsec); /* a socket counts in ticks */
}

static void write_pipe(unsigned long round)
{
	static char bytes[LARGE];

	memset(bytes, (int)round, LARGE);
	REQUIRE(write(pipe_ends[1], bytes, LARGE) == LARGE);
}

static void pipe_to_socket(unsigned long round)
{
	static char bytes[LARGE];

	for (ssize_t done = 0, size; done < LARGE; done += size) {
		usleep(1000);
		size = read(pipe_ends[0], bytes + done, LARGE - done);
		REQUIRE(size > 0 && bytes[done] == (char)round);
		REQUIRE(send(socket_ends[1], bytes + done, size, 0) == size);
	}
}

static void receive_all(unsigned long round)
{
	static char bytes[LARGE];

	REQUIRE(recv(socket_ends[0], bytes, LARGE, MSG_WAITALL) == LARGE);
	REQUIRE(bytes[LARGE - 1] == (char)round);
}

static void *post(void *semaphore)
{
	check_arithmetic(7);
	usleep(2000);
	sem_post((sem_t *)semaphore);
	return nullptr;
}

static void start_thread(unsigned long)
{
	pthread_t thread;
	sem_t semaphore;

	sem_init(&semaphore, 0, 0);
	REQUIRE(!pthread_create(&thread, nullptr, post, &semaphore));
	REQUIRE(!sem_wait(&semaphore));
	REQUIRE(!pthread_join(thread, nullptr));
}

static void fork_child(unsigned long round)
{
	pid_t child = fork();
	int status;

	if (!child) {
		check_arithmetic(round);
		_exit(7);
	}
	REQUIRE(waitpid(child, &status, 0) == child && status == 7 << 8);
	usleep(20000);
}

static void send_signals(unsigned long round);

typedef void job(unsigned long round);

/* The first few have one thread each, and no signals. The rest are repeated. */
static job *const quiet_jobs[] = { send_signals, write_pipe,   pipe_to_socket,	 receive_all,
				   fork_child,	 start_thread, wait_for_timeout, wait_for_timeout };
static job *const busy_jobs[] = { compute, throw_and_catch, switch_fibers,
				  compute_with_signal_stack };
#define QUIET_JOBS (int)(sizeof(quiet_jobs) / sizeof(*quiet_jobs))

static void send_signals(unsigned long round)
{
	usleep(100);
	pthread_kill(threads[QUIET_JOBS + round % (thread_count - QUIET_JOBS)], SIGUSR1);
}

static void *run(void *argument)
{
	int index = (int)(long)argument;
	job *own = index < QUIET_JOBS ? quiet_jobs[index] : busy_jobs[index % 4];
	sigset_t all;

	sigfillset(&all);
	if (index < QUIET_JOBS && index % 2)
		pthread_sigmask(SIG_BLOCK, &all, nullptr);
	for (;; progress[index]++)
		own(progress[index]);
}

int main(int argc, char **argv)
{
	struct sigaction action = {};

	thread_count = argc > 1 ? atoi(argv[1]) : 0;
	REQUIRE(thread_count > QUIET_JOBS && thread_count <= MOST_THREADS);
	action.sa_handler = on_signal;
	action.sa_flags = SA_ONSTACK;
	sigaction(SIGUSR1, &action, nullptr);
	REQUIRE(!pipe(pipe_ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends));
	for (long i = thread_count; i--;)
		pthread_create(&threads[i], nullptr, run, (void *)i);
	printf("%d\n", getpid());
	for (char line[64]; !fflush(stdout) && fgets(line, sizeof(line), stdin); puts("ok")) {
		unsigned long before[MOST_THREADS];

		for (int i = 0; i < thread_count; i++)
			before[i] = progress[i];
		for (int i = 0; i < thread_count; i++)
			while (progress[i] == before[i])
				usleep(1000);
	}
	_exit(0);
}
