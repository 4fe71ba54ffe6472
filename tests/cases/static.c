// flags: -O2 -g -static
// expect: outer=3 inner=6
#include <stdio.h>
#define KEEP __attribute__((noipa))
KEEP int inner(int n)
{
	return n + 1;
}
KEEP int outer(int n)
{
	return inner(n) + inner(n);
}
int main(void)
{
	if (outer(1) + outer(2) + outer(3) != 18)
		return 1;
	puts("ok");
	return 0;
}
