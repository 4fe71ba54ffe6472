/* Each scenario has one slow call, and a cause for it that lies elsewhere. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

/* Uses this much of a processor however loaded the machine is, and calls no function. */
INLINE void burn(long milliseconds)
{
	for (long until = 0, now = 0; !until || now < until;) {
		struct timespec time;

		for (int i = 0; i < 300000; i++)
			WORK();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
		now = time.tv_sec * 1000000000 + time.tv_nsec;
		until = until ?: now + milliseconds * 1000000;
	}
}

INLINE pthread_t start(void *(*routine)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, routine, NULL));
	return thread;
}

static int ends[2];

KEEP void nap(void)
{
	usleep(50000);
	WORK();
}

KEEP void compute(void)
{
	burn(100);
}

SCENARIO(sleeping)
{
	nap();
	return 0;
}

KEEP void receive(int fd)
{
	char byte;

	CHECK(read(fd, &byte, 1) == 1);
}

KEEP void produce(int fd)
{
	compute();
	CHECK(write(fd, "", 1) == 1);
}

SCENARIO(piped)
{
	CHECK(!pipe(ends));
	if (!fork()) {
		produce(ends[1]);
		return 0;
	}
	receive(ends[0]);
	wait(NULL);
	return 0;
}

/* The cause is two processes away. Its end must not be what wakes a ptraced parent. */
SCENARIO(relayed)
{
	int inner[2], done[2];

	CHECK(!pipe(ends) && !pipe(inner) && !pipe(done));
	if (!fork()) {
		receive(inner[0]);
		return write(ends[1], "", 1) != 1;
	}
	if (!fork()) {
		produce(inner[1]);
		return read(done[0], inner, 1) != 1;
	}
	receive(ends[0]);
	CHECK(write(done[1], "", 1) == 1);
	while (wait(NULL) > 0)
		continue;
	return 0;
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
		produce(accept(listener, NULL, NULL));
		return 0;
	}
	receive(client);
	wait(NULL);
	return 0;
}

KEEP void reap(void)
{
	CHECK(waitpid(-1, NULL, 0) > 0);
}

SCENARIO(reaping)
{
	if (!fork()) {
		compute();
		return 0;
	}
	reap();
	return 0;
}

/* Keeps its child from the processor for long, if it may. */
SCENARIO(reaping_late)
{
	cpu_set_t one = { 0 };

	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){ 1 });
	if (!fork()) {
		compute();
		return 0;
	}
	burn(150);
	reap();
	return 0;
}

KEEP void reap_one(pid_t child)
{
	CHECK(waitpid(child, NULL, 0) == child);
}

/* A ptraced parent is woken by the other child's end too. */
SCENARIO(reaping_one_of_two)
{
	pid_t slow = fork();

	if (!slow) {
		compute();
		return 0;
	}
	if (!fork()) {
		nap();
		return 0;
	}
	reap_one(slow);
	reap();
	return 0;
}

SCENARIO(sleeping_past_a_child)
{
	if (!fork())
		return usleep(10000);
	nap();
	reap();
	return 0;
}

static void tick(int signal)
{
	static int ticks;

	if (++ticks < 4)
		ualarm(10000, 0);
}

SCENARIO(ticking)
{
	CHECK(!pipe(ends));
	if (!fork()) {
		produce(ends[1]);
		return 0;
	}
	signal(SIGALRM, tick);
	ualarm(10000, 0);
	receive(ends[0]);
	reap();
	return 0;
}

KEEP void halt(void)
{
	raise(SIGSTOP);
	WORK();
}

SCENARIO(stopping)
{
	pid_t child = fork();

	if (!child) {
		halt();
		return 0;
	}
	CHECK(waitpid(child, NULL, WUNTRACED) == child);
	nap();
	kill(child, SIGCONT);
	reap();
	return 0;
}

static pthread_mutex_t left_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

KEEP void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(second);
	WORK();
}

KEEP void *from_the_left(void *unused)
{
	take_both(&left_lock, &right_lock);
	return unused;
}

KEEP void *from_the_right(void *unused)
{
	take_both(&right_lock, &left_lock);
	return unused;
}

SCENARIO(deadlocked)
{
	pthread_barrier_init(&both_hold, NULL, 3);
	start(from_the_left);
	start(from_the_right);
	pthread_barrier_wait(&both_hold);
	return usleep(300000);
}

KEEP void *give_up(void *unused)
{
	struct timespec limit;

	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += (limit.tv_nsec + 60000000) / 1000000000;
	limit.tv_nsec = (limit.tv_nsec + 60000000) % 1000000000;
	CHECK(pthread_mutex_timedlock(&left_lock, &limit));
	return unused;
}

SCENARIO(timing_out)
{
	pthread_t thread;

	pthread_mutex_lock(&left_lock);
	thread = start(give_up);
	compute();
	return pthread_join(thread, NULL);
}

static pthread_mutex_t result_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t result_ready = PTHREAD_COND_INITIALIZER;
static int has_result;

KEEP void *solver(void *unused)
{
	compute();
	pthread_mutex_lock(&result_lock);
	has_result = 1;
	pthread_mutex_unlock(&result_lock);
	pthread_cond_signal(&result_ready);
	return unused;
}

KEEP void await_result(void)
{
	pthread_mutex_lock(&result_lock);
	while (!has_result)
		pthread_cond_wait(&result_ready, &result_lock);
	pthread_mutex_unlock(&result_lock);
	WORK();
}

SCENARIO(signalled)
{
	pthread_t thread = start(solver);

	await_result();
	return pthread_join(thread, NULL);
}

KEEP void collect(pthread_t thread)
{
	CHECK(!pthread_join(thread, NULL));
}

SCENARIO(joining)
{
	collect(start(solver));
	return 0;
}

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

KEEP void *query(void *unused)
{
	pthread_rwlock_rdlock(&table_lock);
	pthread_rwlock_unlock(&table_lock);
	return unused;
}

SCENARIO(reading_locked)
{
	pthread_t readers[3];

	pthread_rwlock_wrlock(&table_lock);
	for (int i = 0; i < 3; i++)
		readers[i] = start(query);
	compute();
	pthread_rwlock_unlock(&table_lock);
	for (int i = 0; i < 3; i++)
		pthread_join(readers[i], NULL);
	return 0;
}

KEEP void save(int fd)
{
	CHECK(!fsync(fd));
}

SCENARIO(syncing)
{
	static char block[8 << 20];
	int fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0600);

	CHECK(write(fd, block, sizeof(block)) > 0);
	save(fd);
	return 0;
}

KEEP void hog(void)
{
	burn(200);
}

KEEP void *hogger(void *unused)
{
	hog();
	return unused;
}

SCENARIO(pinned)
{
	pthread_t thread;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	CHECK(!sched_setaffinity(0, sizeof(one), &one));
	thread = start(hogger);
	compute();
	return pthread_join(thread, NULL);
}

LEAF(step)

/* Prints its time on a processor, most of which is spent in uktrace's hooks or probes. */
KEEP void hurry(void)
{
	struct timespec before, now;
	long used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
	do {
		for (int i = 0; i < 10000; i++)
			step();
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
		used = (now.tv_sec - before.tv_sec) * 1000000000 + now.tv_nsec - before.tv_nsec;
	} while (used < 50000000);
	printf("%ld\n", used);
}

SCENARIO(hurrying)
{
	pthread_t hogs[] = { start(hogger), start(hogger), start(hogger) };

	hurry();
	return !hogs[0];
}

KEEP void answer(void)
{
	burn(1);
}

KEEP void converse(int requests, int answers)
{
	for (int i = 0; i < 100; i++) {
		CHECK(write(requests, "", 1) == 1);
		receive(answers);
	}
}

SCENARIO(chatty)
{
	int answers[2];

	CHECK(!pipe(ends) && !pipe(answers));
	if (!fork()) {
		for (int i = 0; i < 100; i++) {
			receive(ends[0]);
			answer();
			CHECK(write(answers[1], "", 1) == 1);
		}
		return 0;
	}
	converse(ends[1], answers[0]);
	wait(NULL);
	return 0;
}

KEEP void parse(void)
{
	burn(20);
}

KEEP void handle(int is_hard)
{
	for (int i = 0; is_hard && i < 3; i++)
		parse();
	if (is_hard)
		compute();
	WORK();
}

KEEP void await_events(void)
{
	poll(NULL, 0, 20);
	WORK();
}

KEEP void event_loop(void)
{
	for (int i = 0; i < 20; i++) {
		await_events();
		handle(i == 10);
	}
}

KEEP void await_job(void)
{
	receive(ends[0]);
	WORK();
}

KEEP void *helper(void *unused)
{
	await_job();
	return unused;
}

/* Idles for longer than its one hard request takes, on two threads. */
SCENARIO(serving)
{
	pthread_t thread;

	CHECK(!pipe(ends));
	thread = start(helper);
	event_loop();
	CHECK(write(ends[1], "", 1) == 1);
	return pthread_join(thread, NULL);
}

/* Recursion, waits long and short, and more than one chunk of events. */
KEEP void descend(int levels)
{
	usleep(levels % 2 ? 100 : 2000);
	if (levels)
		descend(levels - 1);
	WORK();
}

SCENARIO(mixed)
{
	pthread_t thread = start(solver);

	descend(6);
	nap();
	await_result();
	return pthread_join(thread, NULL);
}

SCENARIO(long_sleep)
{
	usleep(1300000);
	return 0;
}

KEEP void touch(void)
{
	syscall(SYS_getppid);
	syscall(SYS_getuid);
	WORK();
}

SCENARIO(system_calls)
{
	touch();
	syscall(SYS_getgid);
	return 0;
}
