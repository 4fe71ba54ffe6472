// flags: -O2 -g
// expect: tidy=1 serve=20000
// A daemon drops every inherited descriptor and reuses the numbers for a file of its own.
#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
KEEP int tidy(void)
{
	if (syscall(SYS_close_range, 3, ~0u, 0))
		return -1;
	int fd = memfd_create("journal", 0);
	for (int i = 0; i < 8; i++)
		if (dup(fd) < 0)
			return -1;
	return fd;
}
KEEP int serve(int n)
{
	return n + 1;
}
int main(void)
{
	struct stat st;
	int fd = tidy(), n = 0;
	if (fd != 3)
		return 2;
	for (int i = 0; i < 20000; i++)
		n = serve(n);
	if (n != 20000 || fstat(fd, &st))
		return 2;
	if (st.st_size) {
		printf("%ld foreign bytes in my file\n", (long)st.st_size);
		return 1;
	}
	puts("ok");
	return 0;
}
