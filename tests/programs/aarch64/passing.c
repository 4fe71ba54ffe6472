/* Arguments whose places differ from those on x86-64. */
#include "scenario.h"

struct floats {
	float a, b, c;
};
struct large {
	long a, b, c;
};
struct pair {
	long a, b;
};

KEEP int after_floats(struct floats floats, double real, int number)
{
	return number;
}

KEEP struct large after_large(struct large large, int number)
{
	return large;
}

KEEP int after_wide(int first, __int128 wide, int number)
{
	return number;
}

KEEP int spilled(int a, int b, int c, int d, int e, int f, int g, struct pair pair, char letter,
		 const char *text)
{
	return letter;
}

KEEP long double quadruple(float single, long double wide)
{
	return wide;
}

int main(void)
{
	after_floats((struct floats){ 1, 2, 3 }, 4.5, 6);
	after_large((struct large){ 1, 2, 3 }, 4);
	after_wide(1, 2, 3);
	spilled(1, 2, 3, 4, 5, 6, 7, (struct pair){ 8, 9 }, 'x', "text");
	quadruple(1.5F, -2.25L);
	return 0;
}
