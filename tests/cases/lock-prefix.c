// flags: -O2 -g
// expect: bump=5 plain=5
// Without -pg the first instruction of bump has a lock prefix.
#include <stdio.h>
#define KEEP __attribute__((noipa))
KEEP void bump(int *p)
{
	__atomic_fetch_add(p, 1, __ATOMIC_SEQ_CST);
}
KEEP int plain(int n)
{
	return n + 1;
}
int main(void)
{
	int a = 0, b = 0;
	for (int i = 0; i < 5; i++) {
		bump(&a);
		b = plain(b);
	}
	if (a != 5 || b != 5)
		return 1;
	puts("ok");
	return 0;
}
