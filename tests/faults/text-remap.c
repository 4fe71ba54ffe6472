// flags: -O2 -g
// expect: before=3 after=5
// or: GAP
// A server that wants huge pages copies its own code to anonymous memory and moves the copy over
// the original.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#define KEEP __attribute__((noipa))
extern char __executable_start[], etext[], _init[];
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
KEEP int move_text(void)
{
	char *from = (char *)((uintptr_t)_init & -4096);
	size_t size = (etext - from + 4095) & -4096;
	char *copy = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return 1;
	madvise(copy, size, MADV_HUGEPAGE);
	memcpy(copy, from, size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC))
		return 1;
	return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, from) != from;
}
int main(void)
{
	int sum = 0;
	for (int i = 0; i < 3; i++)
		sum += before(i);
	if (move_text())
		return 1;
	for (int i = 0; i < 5; i++)
		sum += after(i);
	if (sum != 26)
		return 1;
	puts("ok");
	return 0;
}
