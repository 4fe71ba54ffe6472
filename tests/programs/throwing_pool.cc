// 64 threads throw and catch until their input ends, and check that every destructor ran.
#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <unistd.h>
#include <vector>

#include "scenario.h"

static std::atomic<bool> over;
static std::atomic<unsigned> begun;

struct Guard {
	long &count;
	~Guard()
	{
		count++;
	}
};

KEEP long descend(long &destroyed, int depth, bool fails)
{
	Guard guard{ destroyed };

	if (depth)
		return descend(destroyed, depth - 1, fails) + 1;
	if (fails)
		throw std::runtime_error("planned");
	return 0;
}

KEEP bool attempt(long round)
{
	long destroyed = 0;
	bool fails = round % 2;

	try {
		return descend(destroyed, 4, fails) == 4 && !fails && destroyed == 5;
	} catch (const std::runtime_error &) {
		return fails && destroyed == 5;
	}
}

KEEP void labour()
{
	begun++;
	for (long round = 0; !over; round++) {
		CHECK(attempt(round));
		if (round % 64 == 0)
			usleep(10000);
	}
}

int main()
{
	std::vector<std::thread> threads(64);

	for (auto &thread : threads)
		thread = std::thread(labour);
	while (begun < threads.size())
		usleep(1000);
	dprintf(1, "%d\n", getpid());
	while (getchar() != EOF)
		dprintf(1, "alive\n");
	over = true;
	for (auto &thread : threads)
		thread.join();
	puts("finished");
}
