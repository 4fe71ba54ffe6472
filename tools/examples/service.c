/* Serves a request every 10 ms until it is killed. One in fifty misses the cache, and is slow. */
#include <unistd.h>

#define STEP __attribute__((noinline))

static volatile unsigned long checksum;

STEP void render(void)
{
	for (int i = 0; i < 100000; i++)
		checksum += i;
}

STEP void reload_cache(void)
{
	checksum = usleep(30000);
}

STEP void handle_request(unsigned number)
{
	if (number % 50 == 49)
		reload_cache();
	render();
	checksum++;
}

int main(void)
{
	for (unsigned number = 0;; number++) {
		handle_request(number);
		usleep(10000);
	}
}
