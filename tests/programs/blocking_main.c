/*
 * Makes every kind of blocking call, each in a thread and in a single-threaded process, and checks
 * its result and its time. Meanwhile ignored signals rain on them all. After a while, the main
 * thread also keeps forking and loading a library. None of that disturbs an untraced program.
 *
 * It prints "blocked" in the middle of the first timeouts, releases the calls that have none at the
 * next line of its input, and prints what went wrong, or "ok". With an argument, it does not fork
 * between those two.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blocking.h"

#define MOST_WORKERS 128
#define FORKS_BEGIN_MS 400
#define MIDDLE_MS 800

/* A timeout counts in ticks, and the timer wheel rounds it up by as much as an eighth. */
#define MOST_EARLY_MS 20
#define MOST_LATE_MS 600

struct worker {
	const struct blocking_call *call;
	pid_t process, task, peer;
	pthread_t thread;
	bool has_begun;
	long start, queued; /* when the round began, and the time in run queues until then */
};

static struct {
	atomic_int ready, done, failures;
	int count;
	struct worker workers[MOST_WORKERS];
} * shared;

static __thread struct worker *self;

/* Pipes that open, for everyone, with a byte that nobody reads. */
static int start_gate[2], release_gate[2];

void *new_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

INLINE bool is_readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ fd, POLLIN }, 1, milliseconds) > 0;
}

INLINE long now_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* What a loaded machine has added to this task's times. */
static long queued_ms(void)
{
	int fd = open("/proc/thread-self/schedstat", O_RDONLY);
	char text[80] = "";
	long nanoseconds = 0;

	if (read(fd, text, sizeof(text) - 1) > 0)
		sscanf(text, "%*d %ld", &nanoseconds);
	close(fd);
	return nanoseconds / 1000000;
}

static void complain(const char *what, long figure)
{
	dprintf(STDOUT_FILENO, "%s, in a %s: %s %ld\n", self->call->name,
		self->task == self->process ? "process" : "thread", what, figure);
	shared->failures++;
}

static void begin(void)
{
	self->has_begun = true;
	shared->ready++;
	while (!is_readable(start_gate[0], -1))
		;
}

bool next_round(void)
{
	if (!self->has_begun)
		begin();
	else if (shared->failures || is_readable(release_gate[0], 0))
		return false;
	self->queued = queued_ms();
	self->start = now_ms();
	return true;
}

static void expect_result(long result, long expected)
{
	result = result == -1 ? -errno : result;
	if (result != expected)
		complain("gave", result);
}

void expect_timeout(long result, long expected)
{
	long late;

	expect_result(result, expected);
	late = now_ms() - self->start - TIMEOUT_MS;
	if (late < -MOST_EARLY_MS)
		complain("milliseconds early:", -late);
	if (late - (queued_ms() - self->queued) > MOST_LATE_MS)
		complain("milliseconds late:", late);
}

bool is_peer(void)
{
	pid_t peer = fork();

	CHECK(peer >= 0);
	if (peer) {
		self->peer = peer;
		begin();
	}
	while (!peer && !is_readable(release_gate[0], -1))
		;
	return !peer;
}

void expect_release(long result, long expected)
{
	int failures = shared->failures, status;

	expect_result(result, expected);
	if (!is_readable(release_gate[0], 0))
		complain("ended before its release, with", result);
	if (shared->failures > failures)
		kill(self->peer, SIGKILL);
	else if (waitpid(self->peer, &status, 0) != self->peer || status)
		complain("its peer ended with", status);
}

void end_peer(bool is_right)
{
	_exit(!is_right);
}

KEEP void *work(void *worker)
{
	self = worker;
	self->process = getpid();
	self->task = gettid();
	self->call->run();
	shared->done++;
	return NULL;
}

/* It has a child that exits during the call. */
static void work_alone(struct worker *worker)
{
	if (!fork()) {
		is_readable(start_gate[0], -1);
		_exit(usleep(MIDDLE_MS * 1000));
	}
	work(worker);
	_exit(0);
}

static void start_workers(const struct blocking_call *call, bool in_threads)
{
	for (; call->name; call++) {
		struct worker *worker = &shared->workers[shared->count++];

		CHECK(shared->count <= MOST_WORKERS);
		worker->call = call;
		if (in_threads)
			CHECK(!pthread_create(&worker->thread, NULL, work, worker));
		else if (!fork())
			work_alone(worker);
	}
}

/* The main process gets far more of them, so that some come in the middle of a fork. */
static void send_signals(pid_t main_process)
{
	static const int ignored[] = { SIGCHLD, SIGWINCH, SIGURG, SIGUSR1 };

	for (int i = 0; shared->done < shared->count && getppid() == main_process; i++) {
		const struct worker *worker = &shared->workers[i % shared->count];
		int number = ignored[(i + i / shared->count) % 4];

		tgkill(worker->process, worker->task, number);
		kill(main_process, number);
		usleep(500);
	}
	_exit(0);
}

/* From glibc 2.41, fork() blocks signals, which then wake another thread even untraced. */
KEEP void churn(void)
{
	pid_t child = __GLIBC_PREREQ(2, 41) ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
	void *library;

	if (!child)
		_exit(0);
	CHECK(waitpid(child, NULL, 0) == child);
	library = dlopen("libm.so.6", RTLD_NOW);
	CHECK(library && !dlclose(library));
}

static void disturb(bool pauses)
{
	long start = now_ms();
	bool has_told = false, has_released = false;

	CHECK(write(start_gate[1], "", 1) == 1);
	usleep(FORKS_BEGIN_MS * 1000);
	while (!has_released || shared->done < shared->count) {
		if (!pauses || has_told == has_released)
			churn();
		usleep(10000);
		if (!has_told && now_ms() - start >= MIDDLE_MS)
			has_told = dprintf(STDOUT_FILENO, "blocked\n");
		if (has_told && !has_released && is_readable(STDIN_FILENO, 0))
			has_released = write(release_gate[1], "", 1);
	}
}

int main(int argc, char **argv)
{
	pid_t process = getpid();

	shared = new_memory(sizeof(*shared));
	CHECK(!pipe(start_gate) && !pipe(release_gate));
	signal(SIGUSR1, SIG_IGN);
	/* The processes come first, so that they have none of the threads' descriptors. */
	for (int in_threads = 0; in_threads <= 1; in_threads++) {
		start_workers(io_calls, in_threads);
		start_workers(ipc_calls, in_threads);
	}
	while (shared->ready < shared->count)
		usleep(5000);
	if (!fork())
		send_signals(process);
	disturb(argc > 1);
	for (int i = shared->count / 2; i < shared->count; i++)
		pthread_join(shared->workers[i].thread, NULL);
	while (wait(NULL) > 0)
		;
	dprintf(STDOUT_FILENO, shared->failures ? "failed\n" : "ok\n");
	return shared->failures > 0;
}
