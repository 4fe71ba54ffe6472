/* The first thread waits for something, which another thread provides once it is asleep. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "scenario.h"

static union {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_un local;
} address;
static socklen_t address_size;
static int own_end, far_end;
static volatile int timeouts;

INLINE void await_sleep(void)
{
	char text[256];

	do {
		int file = open("/proc/self/stat", O_RDONLY);

		usleep(1000);
		text[read(file, text, sizeof(text) - 1)] = 0;
		close(file);
	} while (!strstr(text, ") S "));
}

INLINE pthread_t start(void *(*routine)(void *))
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, routine, NULL));
	return thread;
}

KEEP void *send_late(void *unused)
{
	await_sleep();
	CHECK(write(far_end, &(long){ 1 }, sizeof(long)) == sizeof(long));
	return NULL;
}

KEEP void *connect_late(void *unused)
{
	await_sleep();
	CHECK(!connect(far_end, &address.any, address_size));
	return NULL;
}

KEEP void *open_late(void *unused)
{
	await_sleep();
	CHECK(open("queue", O_WRONLY) >= 0);
	return NULL;
}

/* Prints the port. */
INLINE int bound_socket(const char *kind, int type)
{
	int own;

	if (strstr(kind, "unix")) {
		address.local = (struct sockaddr_un){ AF_UNIX, "server.sock" };
		unlink(address.local.sun_path);
	} else if (strchr(kind, '6')) {
		address.ipv6 = (struct sockaddr_in6){ AF_INET6, .sin6_addr = in6addr_loopback };
	} else {
		address.ipv4 = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	}
	own = socket(address.any.sa_family, type, 0);
	address_size = sizeof(address.local);
	CHECK(!bind(own, &address.any, address_size) && (type == SOCK_DGRAM || !listen(own, 1)));
	CHECK(!getsockname(own, &address.any, &address_size));
	dprintf(1, "%d\n", ntohs(address.ipv4.sin_port));
	return own;
}

INLINE void make_connection(const char *kind)
{
	int type = strstr(kind, "udp") ? SOCK_DGRAM : SOCK_STREAM;
	int server = bound_socket(kind, type), client = socket(address.any.sa_family, type, 0);
	int is_server = strstr(kind, "server") || strstr(kind, "listener");

	if (!strstr(kind, "listener")) {
		CHECK(!connect(client, &address.any, address_size));
		CHECK(type == SOCK_STREAM || (!getsockname(client, &address.any, &address_size) &&
					      !connect(server, &address.any, address_size)));
		server = type == SOCK_STREAM ? accept(server, NULL, NULL) : server;
	}
	own_end = is_server ? server : client;
	far_end = is_server ? client : server;
}

INLINE void make_ends(const char *kind)
{
	unlink("queue");
	CHECK(!mkfifo("queue", 0600));
	if (!strcmp(kind, "eventfd"))
		own_end = far_end = eventfd(0, 0);
	else if (!strcmp(kind, "fifo"))
		own_end = far_end = open("queue", O_RDWR);
	else
		make_connection(kind);
}

/* The polls also watch a pipe that stays empty. Returns whether the wait did not time out. */
KEEP int await_peer(const char *call, int timeout)
{
	static int idle[2], set;
	struct epoll_event event = { EPOLLIN };
	fd_set readable;
	long word;

	if (!set) {
		CHECK(!pipe(idle) && (set = epoll_create1(0)) > 0);
		CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, idle[0], &event));
		CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, own_end, &event));
	}
	FD_ZERO(&readable);
	FD_SET(idle[0], &readable);
	FD_SET(own_end, &readable);
	if (!strcmp(call, "epoll"))
		return epoll_pwait(set, &event, 1, timeout, NULL);
	if (!strcmp(call, "poll"))
		return poll((struct pollfd[]){ { idle[0], POLLIN }, { own_end, POLLIN } }, 2,
			    timeout);
	if (!strcmp(call, "select"))
		return pselect(idle[1] + 1, &readable, NULL, NULL, NULL, NULL);
	if (!strcmp(call, "open"))
		return open("queue", O_RDONLY) >= 0;
	return read(own_end, &word, sizeof(word)) > 0;
}

/* The arguments are the call and the kind of file. */
SCENARIO(waiting)
{
	pthread_t thread;

	make_ends(argv[2]);
	thread = start(!strcmp(argv[1], "open")	   ? open_late :
		       strstr(argv[2], "listener") ? connect_late :
						     send_late);
	CHECK(await_peer(argv[1], -1) == 1);
	return pthread_join(thread, NULL);
}

/* It sleeps in a read of a connection until it is killed. */
SCENARIO(stuck)
{
	dprintf(1, "%d\n", getpid());
	make_ends("tcp");
	return await_peer("read", -1);
}

KEEP void *reply_after_timeouts(void *unused)
{
	while (timeouts < 4)
		WORK();
	return send_late(NULL);
}

KEEP void fetch(const char *call, int timeout)
{
	for (int result; (result = await_peer(call, timeouts < 4 ? timeout : -1)) != 1;)
		if (!result)
			timeouts++;
}

SCENARIO(polling)
{
	pthread_t thread;

	make_ends("fifo");
	thread = start(reply_after_timeouts);
	fetch(argv[1], 50);
	return pthread_join(thread, NULL);
}

KEEP void on_alarm(int number)
{
	timeouts++;
}

KEEP void *signal_after_alarms(void *unused)
{
	for (int alarms = 1; alarms <= 4; alarms++) {
		await_sleep();
		ualarm(50000, 0);
		while (timeouts < alarms)
			WORK();
	}
	await_sleep();
	kill(getpid(), SIGURG);
	return NULL;
}

/* As PostgreSQL waits for a lock: on a signalfd, while a timer's signal interrupts it. */
SCENARIO(latched)
{
	sigset_t signals;
	pthread_t thread;

	sigemptyset(&signals);
	sigaddset(&signals, SIGURG);
	own_end = signalfd(-1, &signals, 0);
	sigaddset(&signals, SIGALRM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	thread = start(signal_after_alarms);
	signal(SIGALRM, on_alarm);
	sigdelset(&signals, SIGURG);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	fetch(argv[1], -1);
	return pthread_join(thread, NULL);
}

#define ROUNDS 30000

static int there[2], back[2];

/* The upstream's reply is all that the loop can wake up for, and comes just after it has slept. */
KEEP void *keep_busy(void *unused)
{
	char byte = 0;

	for (int round = 1; round <= ROUNDS; round++) {
		CHECK(write(round % 1000 ? there[1] : far_end, &byte, 1) == 1);
		CHECK(read(back[0], &byte, 1) == 1);
	}
	return NULL;
}

KEEP void serve_events(int set)
{
	struct epoll_event event;
	char byte = 0;

	for (int round = 1; round <= ROUNDS; round++) {
		if (round % 1000 == 1)
			CHECK(write(own_end, &byte, 1) == 1);
		CHECK(epoll_pwait(set, &event, 1, -1, NULL) == 1);
		CHECK(read(event.data.fd, &byte, 1) == 1 && write(back[1], &byte, 1) == 1);
	}
}

/*
 * An event loop that never sleeps for long, and whose upstream replies after a thousand requests.
 * Prints the upstream's port, and how often the loop left its processor.
 */
SCENARIO(proxying)
{
	struct epoll_event event = { EPOLLIN };
	int set = epoll_create1(0);
	struct rusage before, after;

	make_ends("tcp");
	CHECK(!pipe(there) && !pipe(back));
	for (int i = 0; i < 2; i++) {
		event.data.fd = i ? own_end : there[0];
		CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, event.data.fd, &event));
	}
	start(keep_busy);
	getrusage(RUSAGE_THREAD, &before);
	serve_events(set);
	getrusage(RUSAGE_THREAD, &after);
	dprintf(1, "%ld\n", after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw);
	return 0;
}
