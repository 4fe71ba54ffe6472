/*
 * Servers of several kinds. Each says "ready", has one slow request when its input gets a byte,
 * says "done", and serves until it is killed.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#define WORKERS 4
#define STALL_MILLISECONDS 400

/* For a probe that is never hit. */
LEAF(unused)

INLINE void say(const char *line)
{
	CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

INLINE void await_order(void)
{
	char byte;

	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}

INLINE void start(void *(*routine)(void *), long argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, routine, (void *)argument));
}

INLINE void spin(int rounds)
{
	for (int i = 0; i < rounds; i++)
		WORK();
}

INLINE long processor_milliseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

KEEP void match_key(void)
{
	spin(1000000);
}

KEEP void list_keys(void)
{
	for (long until = processor_milliseconds() + STALL_MILLISECONDS;
	     processor_milliseconds() < until;)
		match_key();
}

KEEP void get_key(void)
{
	spin(20000);
}

KEEP void send_reply(void)
{
	spin(20000);
}

KEEP void ask_backend(void)
{
	usleep(STALL_MILLISECONDS * 1000);
	WORK();
}

static void (*slow_command)(void);

KEEP void run_command(bool is_slow)
{
	(is_slow ? slow_command : get_key)();
	WORK();
}

KEEP void handle(bool is_slow)
{
	run_command(is_slow);
	send_reply();
	if (is_slow)
		say("done\n");
}

KEEP void *housekeeper(void *unused)
{
	for (;;)
		sleep(1);
	return unused;
}

/* With a timeout of 0 it is saturated, and never sleeps. */
KEEP void serve_events(int timeout)
{
	int poller = epoll_create1(0);
	struct epoll_event event = { EPOLLIN };

	CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event));
	start(housekeeper, 0);
	say("ready\n");
	for (;;) {
		bool has_order = epoll_wait(poller, &event, 1, timeout) == 1;

		if (has_order)
			await_order();
		handle(has_order);
	}
}

SCENARIO(event_loop)
{
	slow_command = ask_backend;
	serve_events(5);
	return 0;
}

SCENARIO(saturated_loop)
{
	slow_command = list_keys;
	serve_events(0);
	return 0;
}

SCENARIO(quiet_loop)
{
	slow_command = list_keys;
	serve_events(-1);
	return 0;
}

static sem_t jobs;
static int has_slow_job;

KEEP bool take_job(void)
{
	while (sem_wait(&jobs))
		continue;
	return __atomic_exchange_n(&has_slow_job, 0, __ATOMIC_SEQ_CST);
}

KEEP void *worker(void *unused)
{
	for (;;)
		handle(take_job());
	return unused;
}

KEEP void dispatch(void)
{
	for (;; sem_post(&jobs)) {
		if (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 5) == 1) {
			await_order();
			__atomic_store_n(&has_slow_job, 1, __ATOMIC_SEQ_CST);
		}
	}
}

INLINE void start_pool(void)
{
	sem_init(&jobs, 0, 0);
	start(housekeeper, 0);
	for (int i = 0; i < WORKERS; i++)
		start(worker, 0);
}

SCENARIO(pool)
{
	slow_command = ask_backend;
	start_pool();
	say("ready\n");
	dispatch();
	return 0;
}

static pthread_mutex_t lead = PTHREAD_MUTEX_INITIALIZER;

/* The worker that has the lock waits for work, and the others for the lock. */
KEEP void *take_turns(void *timeout)
{
	for (;;) {
		bool has_order;

		pthread_mutex_lock(&lead);
		has_order =
			poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, (int)(long)timeout) == 1;
		if (has_order)
			await_order();
		pthread_mutex_unlock(&lead);
		handle(has_order);
	}
}

SCENARIO(followers)
{
	slow_command = ask_backend;
	for (int i = 0; i < WORKERS; i++)
		start(take_turns, 5);
	say("ready\n");
	for (;;)
		usleep(5000);
}

KEEP void await_lost_reply(void)
{
	int ends[2];
	char byte;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	say("ready\n");
	CHECK(read(ends[0], &byte, 1) == 1);
}

/* Its slow request begins before "ready", and never ends. */
SCENARIO(hung_pool)
{
	slow_command = await_lost_reply;
	has_slow_job = 1;
	start_pool();
	dispatch();
	return 0;
}

KEEP bool read_request(int connection)
{
	char byte;

	CHECK(read(connection, &byte, 1) == 1);
	return byte == '!';
}

KEEP void *serve_connection(void *connection)
{
	for (;;)
		handle(read_request((long)connection));
}

/* One client is busy, one has the slow request, and the others say nothing. */
SCENARIO(connections)
{
	int ends[WORKERS][2];

	slow_command = ask_backend;
	for (int i = 0; i < WORKERS; i++) {
		CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends[i]));
		start(serve_connection, ends[i][0]);
	}
	say("ready\n");
	for (;;) {
		bool has_order = poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 5) == 1;

		if (has_order)
			await_order();
		CHECK(write(ends[has_order][1], has_order ? "!" : ".", 1) == 1);
	}
}

static pthread_mutex_t row_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_locked;

#define CALLS(name, callee)  \
	KEEP void name(void) \
	{                    \
		callee();    \
		WORK();      \
	}

/* Plumbing that every wait of the program goes through. */
static __thread int latch_milliseconds;

KEEP void block_on_the_event_set(void)
{
	poll(NULL, 0, latch_milliseconds);
	WORK();
}

CALLS(wait_for_the_event_set, block_on_the_event_set)
CALLS(wait_for_latch_or_socket, wait_for_the_event_set)
CALLS(wait_for_latch_or_timeout, wait_for_latch_or_socket)
CALLS(wait_for_latch_of_process, wait_for_latch_or_timeout)

#define IDLER(name)                                  \
	KEEP void *name(void *unused)                \
	{                                            \
		for (latch_milliseconds = 50;;)      \
			wait_for_latch_of_process(); \
		return unused;                       \
	}

IDLER(log_writer)
IDLER(checkpointer)

KEEP void sleep_in_query(void)
{
	latch_milliseconds = 2 * STALL_MILLISECONDS;
	sem_post(&is_locked);
	wait_for_latch_of_process();
	WORK();
}

static __thread void (*expression)(void);

KEEP void evaluate_the_expression(void)
{
	expression();
	WORK();
}

CALLS(project_the_result_row, evaluate_the_expression)
CALLS(execute_the_plan_node, project_the_result_row)
CALLS(run_the_query_executor, execute_the_plan_node)
CALLS(run_the_selected_portal, run_the_query_executor)

KEEP void update_row(void)
{
	pthread_mutex_lock(&row_lock);
	pthread_mutex_unlock(&row_lock);
	WORK();
}

KEEP void *holder(void *unused)
{
	expression = sleep_in_query;
	await_order();
	pthread_mutex_lock(&row_lock);
	run_the_selected_portal();
	pthread_mutex_unlock(&row_lock);
	await_order();
	return unused;
}

KEEP void *reader(void *unused)
{
	for (expression = get_key;; usleep(1000))
		for (int i = 0; i < 20; i++)
			run_the_selected_portal();
	return unused;
}

/* The holder sleeps for longer than the waiter waits. */
SCENARIO(deep_holder)
{
	sem_init(&is_locked, 0, 0);
	start(log_writer, 0);
	start(checkpointer, 0);
	start(reader, 0);
	start(holder, 0);
	say("ready\n");
	for (expression = update_row;; say("done\n")) {
		while (sem_wait(&is_locked))
			continue;
		spin(50000000);
		run_the_selected_portal();
	}
}

/* Nothing names the owner of this lock, and it never lets go. */
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

KEEP void hold_table(void)
{
	pthread_rwlock_rdlock(&table_lock);
	sem_post(&is_locked);
	latch_milliseconds = -1;
	wait_for_latch_of_process();
	WORK();
}

KEEP void alter_table(void)
{
	pthread_rwlock_wrlock(&table_lock);
	WORK();
}

KEEP void *session(void *is_holder)
{
	expression = is_holder ? hold_table : alter_table;
	run_the_selected_portal();
	return NULL;
}

SCENARIO(held_forever)
{
	sem_init(&is_locked, 0, 0);
	start(log_writer, 0);
	start(session, true);
	while (sem_wait(&is_locked))
		continue;
	start(session, false);
	say("ready\n");
	await_order();
	return 0;
}

/* A program that ends by itself. */
SCENARIO(batch)
{
	slow_command = list_keys;
	for (int i = 0; i < 2000; i++)
		handle(i == 1000);
	return 0;
}
