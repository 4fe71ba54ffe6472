/* Stops and continues a child, as a shell does. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

LEAF(continued)

int main(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		raise(SIGSTOP);
		continued();
		return 0;
	}
	CHECK(waitpid(child, &status, WUNTRACED) == child && status == W_STOPCODE(SIGSTOP));
	usleep(100000);
	CHECK(!waitpid(child, &status, WNOHANG));
	kill(child, SIGCONT);
	CHECK(waitpid(child, &status, 0) == child);
	return status != 0;
}
