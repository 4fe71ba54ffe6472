// flags: -O2 -g
// expect: is_refused=2 sigaltstack=2
// The kernel answers a bad pointer with EFAULT, also where only a part of the structure is missing.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#define KEEP __attribute__((noipa))
KEEP int is_refused(const void *stack)
{
	return sigaltstack(stack, NULL) && errno == EFAULT;
}
int main(void)
{
	char *pages = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (mprotect(pages + 4096, 4096, PROT_NONE) || !is_refused(pages + 4096) ||
	    !is_refused(pages + 4096 - 8))
		return 1;
	puts("ok");
	return 0;
}
