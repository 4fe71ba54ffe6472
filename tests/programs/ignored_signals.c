/* Blocking calls during which children end. Untraced, their SIGCHLD wakes nothing. */
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define HALF (1 << 20)

static unsigned char data[2 * HALF];
static struct iovec halves[] = { { data, HALF }, { data + HALF, HALF } };

/* Returns a socket whose reader starts late, after two other children have ended. */
INLINE int slow_reader(void)
{
	int pair[2];

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = i % 251;
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	for (int i = 1; i <= 2; i++)
		if (!fork())
			_exit(usleep(i * 100000));
	if (!fork()) {
		static unsigned char got[sizeof(data)];

		usleep(400000);
		CHECK(recv(pair[0], got, sizeof(got), MSG_WAITALL) == sizeof(got));
		_exit(!!__builtin_memcmp(got, data, sizeof(data)));
	}
	return pair[1];
}

INLINE int check_sent(ssize_t sent)
{
	int status;

	CHECK(sent == sizeof(data));
	while (wait(&status) > 0)
		CHECK(!status);
	return puts("whole") < 0;
}

SCENARIO(by_write)
{
	return check_sent(write(slow_reader(), data, sizeof(data)));
}

SCENARIO(by_writev)
{
	return check_sent(writev(slow_reader(), halves, 2));
}

SCENARIO(by_sendmsg)
{
	return check_sent(
		sendmsg(slow_reader(), &(struct msghdr){ .msg_iov = halves, .msg_iovlen = 2 }, 0));
}

SCENARIO(wait_under_a_timer)
{
	struct epoll_event event;
	pid_t parent = getpid(), child;

	signal(SIGALRM, SIG_IGN);
	child = fork();
	if (!child) {
		while (!kill(parent, SIGALRM))
			usleep(20000);
		_exit(0);
	}
	CHECK(!epoll_wait(epoll_create1(0), &event, 1, 200));
	kill(child, SIGKILL);
	wait(NULL);
	return puts("whole") < 0;
}

SCENARIO(many_vforks)
{
	for (int i = 0; i < 50; i++) {
		if (!vfork())
			_exit(0);
		wait(NULL);
	}
	return 0;
}
