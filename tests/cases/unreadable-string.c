// flags: -O2 -g
// options: -a
// expect: span=4
// Valid char pointers that are not strings: no terminator, an end pointer, a no-access page.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
KEEP long span(const char *from, const char *to)
{
	return to - from;
}
int main(void)
{
	long page = sysconf(_SC_PAGESIZE);
	char *p = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (p == MAP_FAILED || mprotect(p + page, page, PROT_NONE))
		return 2;
	memset(p, 'x', page);
	long sum = span(p, p + 1);
	sum += span(p + page - 4, p + page - 2);
	sum += span(p + page - 8, p + page);
	sum += span(p + page, p + page + 16);
	if (sum != 27)
		return 1;
	puts("ok");
	return 0;
}
