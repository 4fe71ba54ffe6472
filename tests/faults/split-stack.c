// flags: -O2 -g -fsplit-stack -fuse-ld=gold
// expect: dig=41 leaf=41
/*
 * With split stacks a prologue calls __morestack, which calls the rest of the function on a new
 * stack.
 */
#include <stdio.h>
#define KEEP __attribute__((noipa))
KEEP int leaf(volatile char *p)
{
	return p[0];
}
KEEP int dig(int n)
{
	volatile char room[30000];
	room[0] = 1;
	int below = n ? dig(n - 1) : 0;
	return below + leaf(room);
}
int main(void)
{
	if (dig(40) != 41)
		return 1;
	puts("ok");
	return 0;
}
