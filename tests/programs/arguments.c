/* Functions with every kind of parameter and result that C has. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scenario.h"

/* Makes the caller pass a value, which Clang's need not if it is ignored. */
#define USE(value) __asm__ volatile("" : : "g"(value))
#define USE_REAL(value) ((void)(real_sink = (value)))

#define PAGE 4096

enum level {
	BELOW = -1,
	LOW,
	HIGH = 7
};

enum style {
	BOLD = 1,
	ITALIC = 2,
	WIDE = 8
};

struct pair {
	int first, second;
};

struct mixed {
	double real;
	long whole;
};

struct point {
	float x, y, z;
};

struct large {
	long items[3];
};

struct __attribute__((packed)) unaligned {
	char tag;
	int number;
};

struct bits {
	unsigned low : 3;
	float real;
};

typedef const char *text;

static volatile long double real_sink;
int counter;
int table[8];

LEAF(callback)

KEEP int integers(int a, long b, short c, unsigned char d, bool e, char f)
{
	WORK();
	return a + (int)b + c + d + e + f;
}

KEEP long many(long a, long b, long c, long d, long e, long f, int g, text h, char i)
{
	USE(h);
	return a + b + c + d + e + f + g + i;
}

KEEP text pick(text first, const char *second)
{
	USE(first);
	return second;
}

KEEP enum level enums(enum level level, enum style style)
{
	USE(style);
	return level;
}

KEEP int *pointers(void (*function)(void), int *variable, void *other)
{
	USE(function);
	USE(other);
	return variable;
}

KEEP int variadic(text format, int count, ...)
{
	USE(format);
	return count;
}

SCENARIO(scalars)
{
	integers(-1, -2, -3, 200, true, 'x');
	many(1, 2, 3, 4, 5, 6, -7, "eight", '9');
	pick("first", "a\nb");
	pick(NULL, "");
	enums(BELOW, BOLD | WIDE);
	enums(HIGH, ITALIC | 16);
	pointers(callback, &counter, NULL);
	pointers(NULL, &table[2], NULL);
	variadic("%d %f", 2, 5, 1.5);
	return 0;
}

KEEP double scale(float a, int b, double c)
{
	WORK();
	return a * b * c;
}

KEEP long double extend(int a, long double b, int c)
{
	WORK();
	return a + b + c;
}

KEEP float nine(double a, double b, double c, double d, double e, double f, double g, double h,
		float i)
{
	USE_REAL(a + b + c + d + e + f + g + h);
	return i;
}

SCENARIO(reals)
{
	scale(1.5F, 2, -0.25);
	extend(1, 2.5L, 3);
	nine(1, 2, 3, 4, 5, 6, 7, 8, 9.5F);
	return 0;
}

KEEP int in_registers(struct pair a, int b, struct mixed c, int d, struct point e, int f)
{
	USE_REAL(c.real + e.x + e.z);
	return a.second + b + (int)c.whole + d + f;
}

KEEP int in_memory(struct large a, int b, struct unaligned c, int d, struct bits e, int f)
{
	WORK();
	return (int)a.items[2] + b + c.number + d + e.low + f;
}

KEEP struct large make_large(int a, text b)
{
	USE(b);
	return (struct large){ { a } };
}

KEEP struct pair make_pair(int a)
{
	WORK();
	return (struct pair){ a, a };
}

/* The one register that is left cannot take `wide`, but takes what follows. */
KEEP int overflow(int a, int b, int c, int d, int e, ldiv_t wide, int f, int g)
{
	WORK();
	return a + b + c + d + e + (int)wide.rem + f + g;
}

SCENARIO(structures)
{
	in_registers((struct pair){ 0 }, 1, (struct mixed){ 0 }, 2, (struct point){ 0 }, 3);
	in_memory((struct large){ { 0 } }, 1, (struct unaligned){ 0 }, 2, (struct bits){ 0 }, 3);
	make_large(4, "five");
	make_pair(6);
	overflow(1, 2, 3, 4, 5, (ldiv_t){ 0 }, 6, 7);
	return 0;
}

/* The optimiser drops the first two parameters and the result. */
static __attribute__((noinline)) int reshaped(int ignored, int constant, int kept, text name)
{
	USE(kept + constant);
	USE(name);
	return kept + 1;
}

/* It may be given the number in place of the pointer. */
static __attribute__((noinline)) void promoted(const int *number, int kept)
{
	USE(*number);
	USE(kept);
}

SCENARIO(clones)
{
	int number = argc + 40;

	reshaped(argc + 10, 5, argc + 20, argv[1]);
	reshaped(argc + 11, 5, argc + 21, argv[1]);
	promoted(&number, argc + 30);
	return 0;
}

KEEP int last(int number, text name)
{
	USE(name);
	return number + 1;
}

KEEP int middle(text name, int number)
{
	return last(number * 2, name);
}

KEEP long measure(text name)
{
	WORK();
	return (long)strlen(name);
}

SCENARIO(tail_calls)
{
	middle("name", 10);
	measure("four");
	return 0;
}

KEEP void show(text string)
{
	USE(string);
}

SCENARIO(edges)
{
	char *page = mmap((void *)0x70000000, 2 * PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	CHECK(page != MAP_FAILED && !mprotect(page + PAGE, PAGE, PROT_NONE));
	memset(page, 'x', PAGE);
	errno = EDOM;
	show(page + PAGE - 4);
	show(page + PAGE);
	show((text)8);
	show((text)-1L);
	page[PAGE - 1] = 0;
	show(page + PAGE - 4);
	show(page + PAGE - 98);
	show(page + PAGE - 99);
	show(page);
	CHECK(*(volatile int *)&errno == EDOM);
	return 0;
}

SCENARIO(library)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static char buffer[16];

	dup2(open("/dev/null", O_WRONLY | O_APPEND | O_CLOEXEC), 50);
	sink = access("/nowhere", R_OK | X_OK);
	sink = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 99);
	sink = !mmap(NULL, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGUSR1, SIG_DFL);
	pthread_mutex_lock(&lock);
	sink = pthread_mutex_trylock(&lock);
	snprintf(buffer, sizeof(buffer), "%d", 42);
	sink = strtol(buffer, NULL, 16);
	sink = !getenv("NO SUCH NAME");
	sink = (unsigned)ldexp(1.5, 2);
	return 0;
}

KEEP void count(int number, unsigned mask)
{
	USE(number);
	USE(mask);
	callback();
	WORK();
}

SCENARIO(conditions)
{
	count(-1, 1);
	count(2, 4000000000U);
	count(5, 3);
	return 0;
}
