/* Built with -fsplit-stack. Calls, exceptions and long jumps cross from segment to segment. */
#include <csetjmp>
#include <cstdarg>
#include <pthread.h>

#define KEEP extern "C" __attribute__((noinline))
#define DEPTH 12

static volatile int sink;
static std::jmp_buf back;

KEEP int leaf(volatile char *room)
{
	return room[0];
}

KEEP int sum(int count, ...)
{
	volatile char room[20000];
	va_list numbers;

	room[0] = 0;
	va_start(numbers, count);
	while (count--)
		room[0] = room[0] + va_arg(numbers, int);
	va_end(numbers);
	return room[0];
}

KEEP void thrower(void)
{
	if (sink >= 0)
		throw 1;
}

KEEP void jumper(void)
{
	if (sink >= 0)
		std::longjmp(back, 1);
}

KEEP int dig(int depth, void (*at_bottom)(void))
{
	volatile char room[300000];
	int below = 0;

	room[0] = 1;
	if (depth)
		below = dig(depth - 1, at_bottom);
	else if (at_bottom)
		at_bottom();
	return below + leaf(room) + room[0] - 1;
}

KEEP int relay(int depth)
{
	sink = depth;
	return dig(depth, nullptr);
}

KEEP void *work(void *)
{
	sink = relay(DEPTH);
	sink = sum(2, 3, 4);
	try {
		dig(DEPTH, thrower);
	} catch (int) {
		sink = relay(DEPTH);
	}
	return nullptr;
}

int main()
{
	pthread_t thread;

	work(nullptr);
	pthread_create(&thread, nullptr, work, nullptr);
	pthread_join(thread, nullptr);
	if (!setjmp(back))
		dig(DEPTH, jumper);
	return leaf((volatile char *)"");
}
