/*
 * A server with too many functions to probe them all while it is busy. It prints its id, and then
 * obeys a letter on each line between its requests, and answers with a line.
 */
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#define TEN(make, name)                                                                     \
	make(name##0) make(name##1) make(name##2) make(name##3) make(name##4) make(name##5) \
		make(name##6) make(name##7) make(name##8) make(name##9)
#define HUNDRED(make, name)                                                                 \
	make(name##a) make(name##b) make(name##c) make(name##d) make(name##e) make(name##f) \
		make(name##g) make(name##h) make(name##i) make(name##j)
#define RARE(name)                           \
	KEEP void name(void)                 \
	{                                    \
		if (sink == __COUNTER__ + 2) \
			getppid();           \
		WORK();                      \
	}
#define TEN_RARE(name) TEN(RARE, name)

#define MILLISECONDS 1000000L

// clang-format off
HUNDRED(TEN_RARE, rare_a) HUNDRED(TEN_RARE, rare_b) HUNDRED(TEN_RARE, rare_c)
HUNDRED(TEN_RARE, rare_d) HUNDRED(TEN_RARE, rare_e) HUNDRED(TEN_RARE, rare_f)
HUNDRED(TEN_RARE, rare_g) HUNDRED(TEN_RARE, rare_h) HUNDRED(TEN_RARE, rare_i)
HUNDRED(TEN_RARE, rare_j) HUNDRED(TEN_RARE, rare_k) HUNDRED(TEN_RARE, rare_l)

static jmp_buf recovery;
// clang-format on
static char mode;

#ifdef __cplusplus
#define ESCAPE() throw 1
#define TRY(call)       \
	try {           \
		call;   \
	} catch (int) { \
	}
#else
#define ESCAPE() longjmp(recovery, 1)
#define TRY(call)              \
	if (!setjmp(recovery)) \
	call
#endif

INLINE long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MILLISECONDS + now.tv_nsec;
}

LEAF(step)

INLINE void spin(long time)
{
	for (long end = cpu_time() + time; cpu_time() < end;)
		for (int i = 0; i < 10000; i++)
			step();
}

KEEP void scan_all(void)
{
	spin(300 * MILLISECONDS);
}

KEEP void await_disk(void)
{
	usleep(300000);
	WORK();
}

KEEP void parse(void)
{
	for (int i = 0; i < 300; i++)
		WORK();
}

KEEP void request(char order)
{
	parse();
	if (order == 's')
		scan_all();
	else if (order == 'w')
		await_disk();
	WORK();
}

KEEP void accept_request(long number, char order)
{
	for (int i = 0; i < 1000; i++)
		WORK();
	request(order);
	sink = number;
}

KEEP void compact(void)
{
	spin(8 * MILLISECONDS);
}

KEEP void rebalance(void)
{
	spin(8 * MILLISECONDS);
}

KEEP void tidy(void)
{
	for (int i = 0; i < 50000; i++)
		WORK();
}

KEEP void fail_slowly(void)
{
	spin(8 * MILLISECONDS);
	if (mode == 'j')
		longjmp(recovery, 1);
}

/* Its callee lies deeper in the stack than the frame that the jump has left. */
INLINE void recover(void)
{
	volatile char *room = (char *)__builtin_alloca(4096 + sink % 2);

	*room = 0;
	compact();
}

KEEP void attempt(void)
{
	if (setjmp(recovery))
		recover();
	else
		fail_slowly();
	WORK();
}

KEEP void give_up(void)
{
	ESCAPE();
}

/* It leaves without a return, and its caller goes on deeper in the stack. */
KEEP void refuse(void)
{
	ESCAPE();
}

KEEP void try_both(void)
{
	for (int i = 0; i < (mode == 'e' ? 20000 : 0); i++)
		TRY(give_up());
	TRY(refuse());
	recover();
}

KEEP void forward(void)
{
	accept_request(1, 0);
}

/* Nothing that a sample sees tells these calls apart. */
KEEP void serve_batch(void)
{
	static volatile long left;

	for (long end = cpu_time() + 400 * MILLISECONDS; cpu_time() < end;)
		for (left = 100; left; left--)
			tidy();
}

KEEP void serve_some(char order)
{
	if (order == 'b')
		serve_batch();
	for (long number = 0; number < 4000; number++)
		accept_request(number, number ? 0 : order);
	if (mode == 'c')
		compact();
	else if (mode == 'r')
		rebalance();
	else if (mode == 'j')
		attempt();
	else if (mode == 'e' || mode == 'q')
		try_both();
	else if (mode == 't')
		for (int i = 0; i < 4000; i++)
			forward();
	WORK();
}

/* With the mode i it idles, and with any other it is busy. */
int main(int argc, char **argv)
{
	mode = argc > 1 ? *argv[1] : 'i';
	dprintf(1, "%d\n", getpid());
	for (;;) {
		struct pollfd input = { 0, POLLIN };
		char line[2] = { 0 };

		if (poll(&input, 1, mode == 'i' ? -1 : 0) && read(0, line, sizeof(line)) <= 0)
			return 0;
		if (*line == 'r' || *line == 'q')
			mode = *line;
		if (*line == 'f' && !fork())
			_exit(0);
		if (*line == 'f')
			wait(NULL);
		if (mode == 'i')
			rare_aa0();
		else
			serve_some(*line);
		if (*line)
			dprintf(1, "done\n");
	}
}
