// flags: -O1 -g
// expect: descend=3000 bottom=1 later=3
// 3000 live frames: deeper than the kernel's pending-uretprobe limit and uftrace's default stack.
#include <stdio.h>
#define KEEP __attribute__((noipa))
KEEP int bottom(void)
{
	return 7;
}
KEEP int later(int n)
{
	return n + 1;
}
KEEP int descend(int n)
{
	volatile int r = n > 1 ? descend(n - 1) : bottom();
	return r + 1;
}
int main(void)
{
	if (later(later(later(descend(3000)))) != 3010)
		return 1;
	puts("ok");
	return 0;
}
