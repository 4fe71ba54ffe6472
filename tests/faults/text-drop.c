// flags: -O2 -g
// expect: before=3 after=5
// or: GAP
// A daemon gives its clean code pages back after start-up. The kernel reads them from the file
// again, without patches or probes.
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#define KEEP __attribute__((noipa))
extern char etext[], _init[];
volatile int sink;
KEEP int before(int n)
{
	sink += n;
	return n + 1;
}
KEEP int after(int n)
{
	sink -= n;
	return n + 2;
}
KEEP int shrink(void)
{
	char *from = (char *)((uintptr_t)_init & -4096);
	return madvise(from, etext - from, MADV_DONTNEED) != 0;
}
int main(void)
{
	int sum = 0;
	for (int i = 0; i < 3; i++)
		sum += before(i);
	if (shrink())
		return 1;
	for (int i = 0; i < 5; i++)
		sum += after(i);
	if (sum != 26)
		return 1;
	puts("ok");
	return 0;
}
