/*
 * Writes 1 MiB to a pipe in the usual loop. A child exits during the first write, and the reader
 * then prints "blocked". At the next line of its input, it reads and checks every byte.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define WORDS (1 << 18)

static unsigned data[WORDS];
static char got[2 * sizeof(data)];

static int check(int from)
{
	long done = 0, more;

	usleep(400000);
	dprintf(STDOUT_FILENO, "blocked\n");
	getchar();
	while ((more = read(from, got + done, sizeof(got) - done)) > 0)
		done += more;
	if (done != sizeof(data) || memcmp(got, data, sizeof(data)))
		return printf("%ld bytes arrived, and %zu were sent\n", done, sizeof(data));
	return puts("ok") < 0;
}

int main(void)
{
	long done = 0, more = 1;
	int ends[2];

	for (unsigned i = 0; i < WORDS; i++)
		data[i] = i;
	CHECK(!pipe(ends));
	if (!fork()) {
		close(ends[1]);
		return check(ends[0]);
	}
	if (!fork()) {
		poll(&(struct pollfd){ ends[0], POLLIN }, 1, -1);
		_exit(usleep(100000));
	}
	while (done < (long)sizeof(data) && more > 0)
		done += more = write(ends[1], (char *)data + done, sizeof(data) - done);
	close(ends[1]);
	while (wait(NULL) > 0)
		;
	return 0;
}
