/* The main thread tries execs that fail, under ignored signals, and then one that works. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int interruptions;

static void *await_nothing(void *unused)
{
	struct epoll_event event;
	int poller = epoll_create1(EPOLL_CLOEXEC);

	while (epoll_wait(poller, &event, 1, -1) < 0)
		interruptions++;
	return unused;
}

__attribute__((noipa)) int begins_again(void)
{
	return puts("ok") < 0;
}

int main(int argc, char **argv)
{
	char *again[] = { argv[0], "again", NULL };
	pid_t self = getpid(), sender;
	pthread_t thread;
	int gate[2];
	char byte;

	if (argc > 1)
		return begins_again();
	if (pipe(gate))
		return 1;
	sender = fork();
	/* pthread_create() blocks all signals, and one that came then would not be ignored. */
	if (!sender && read(gate[0], &byte, 1) != 1)
		_exit(1);
	while (!sender && !kill(self, SIGWINCH))
		usleep(200);
	if (!sender)
		_exit(0);
	pthread_create(&thread, NULL, await_nothing, NULL);
	if (write(gate[1], "", 1) != 1)
		return 1;
	for (int i = 0; i < 100; i++) {
		execv("/nonexistent", again);
		usleep(500);
	}
	kill(sender, SIGKILL);
	waitpid(sender, NULL, 0);
	if (interruptions)
		return printf("%d waits were cut short\n", interruptions), 1;
	return execv(argv[0], again);
}
