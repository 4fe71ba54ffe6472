// flags: -O2
// expect: receive=1
// A child exits while its parent waits for 20 bytes. SIGCHLD is ignored, so the call must go on.
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static char bytes[100];

__attribute__((noipa)) long receive(int from)
{
	return recv(from, bytes, sizeof(bytes), 0);
}

int main(void)
{
	int pair[2], least = 20;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
		return 2;
	if (!fork())
		_exit(usleep(200000));
	if (!fork()) {
		send(pair[1], bytes, 10, 0);
		usleep(500000);
		send(pair[1], bytes, 10, 0);
		_exit(0);
	}
	setsockopt(pair[0], SOL_SOCKET, SO_RCVLOWAT, &least, sizeof(least));
	if (receive(pair[0]) != 20)
		return 1;
	puts("ok");
}
