/* A little of all that the exports show: threads that wake each other, recursion, and values. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

#define ROUNDS 5

static int requests[2], replies[2];

LEAF(leaf)
LEAF(extra)

/* The tests rename this. */
KEEP int odd_name(const char *text)
{
	usleep(3000);
	return text[0];
}

KEEP void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	leaf();
	WORK();
}

KEEP void compute(int calls)
{
	while (calls--)
		leaf();
	WORK();
}

KEEP void *serve(void *unused)
{
	char byte;

	for (int i = 0; i < ROUNDS; i++) {
		CHECK(read(requests[0], &byte, 1) == 1);
		usleep(4000);
		CHECK(write(replies[1], &byte, 1) == 1);
	}
	return unused;
}

KEEP void ask(void)
{
	char byte = 0;

	CHECK(write(requests[1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1);
}

/* The arguments are how often to call leaf() and how deep to recurse. */
int main(int argc, char **argv)
{
	int calls = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	pthread_t server;

	CHECK(!pipe(requests) && !pipe(replies) && !pthread_create(&server, NULL, serve, NULL));
	for (int i = 0; i < ROUNDS; i++)
		ask();
	pthread_join(server, NULL);
	odd_name("</script><b>&amp;]]>\xff\"");
	compute(calls);
	recurse(argc > 2 ? strtol(argv[2], NULL, 10) : 3);
	if (calls > 1000)
		extra();
	return 0;
}
