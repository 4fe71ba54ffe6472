/*
 * Sends a request to a port on loopback at an even rate, until SIGALRM or for so many seconds:
 *   paced PORT RATE SECONDS REQUEST END_OF_REPLY
 * For each it prints when it was due and when it was answered, in microseconds since 1970. One that
 * finds no connection free is sent late, so a stall of the server does not thin the schedule out.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define CONNECTIONS 16
#define MILLION 1000000LL

struct exchange {
	long long due; /* 0 if the connection is free */
	size_t received;
	char reply[4096];
};

static struct pollfd sockets[CONNECTIONS];
static struct exchange exchanges[CONNECTIONS];
static volatile sig_atomic_t is_over;

static void on_alarm(int number)
{
	is_over = number;
}

static long long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * MILLION + now.tv_nsec / 1000;
}

static void connect_all(int port)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };

	for (int i = 0; i < CONNECTIONS; i++) {
		sockets[i] = (struct pollfd){ socket(AF_INET, SOCK_STREAM, 0), POLLIN };
		if (connect(sockets[i].fd, (void *)&address, sizeof(address)))
			err(1, "cannot connect");
	}
}

/* The connections take turns, so that all of a server's workers get some. False if none is free. */
static int send_request(const char *request, long long due)
{
	static int turn;

	for (int i = 0; i < CONNECTIONS; i++) {
		turn = (turn + 1) % CONNECTIONS;
		if (exchanges[turn].due)
			continue;
		if (write(sockets[turn].fd, request, strlen(request)) != (ssize_t)strlen(request))
			err(1, "cannot send");
		exchanges[turn].due = due;
		return 1;
	}
	return 0;
}

static void receive(int fd, struct exchange *exchange, const char *ending)
{
	ssize_t size = read(fd, exchange->reply + exchange->received,
			    sizeof(exchange->reply) - exchange->received);

	if (size <= 0)
		errx(1, "the server hung up, or its reply is too long");
	exchange->received += size;
	if (!memmem(exchange->reply, exchange->received, ending, strlen(ending)))
		return;
	printf("%lld %lld\n", exchange->due, microseconds());
	exchange->due = exchange->received = 0;
}

int main(int argc, char **argv)
{
	long long rate = argc == 6 ? atoll(argv[2]) : 0, start, sent = 0;

	if (rate < 1)
		errx(2, "usage: paced PORT RATE SECONDS REQUEST END_OF_REPLY");
	prctl(PR_SET_TIMERSLACK, 1);
	signal(SIGALRM, on_alarm);
	alarm(atoi(argv[3]));
	connect_all(atoi(argv[1]));
	for (start = microseconds(); !is_over;) {
		long long due = start + sent * MILLION / rate, left = due - microseconds();
		struct timespec pause = { left / MILLION, left % MILLION * 1000 };

		if (left <= 0 && send_request(argv[4], due)) {
			sent++;
			continue;
		}
		if (ppoll(sockets, CONNECTIONS, left > 0 ? &pause : NULL, NULL) <= 0)
			continue;
		for (int i = 0; i < CONNECTIONS; i++)
			if (sockets[i].revents)
				receive(sockets[i].fd, &exchanges[i], argv[5]);
	}
	return 0;
}
