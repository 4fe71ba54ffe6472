/* Compiled twice, with and without -DSECOND, so that the program has two compilation units. */
#include <stdio.h>

#define KEEP __attribute__((noinline))

enum colour {
	RED,
	GREEN
};

struct pair {
	long a, b;
};

#ifdef SECOND
KEEP int paint(enum colour colour, const char *what)
{
	return puts(what) < 0 ? 0 : colour + 1;
}

KEEP long add(struct pair pair, short more)
{
	return paint(GREEN, "wall") + pair.a + pair.b + more;
}
#else
long add(struct pair pair, short more);

KEEP long first(unsigned char count)
{
	return add((struct pair){ count, 2 }, -3) * 2;
}

int main(int argc, char **argv)
{
	return first(argc + 199) != 402;
}
#endif
