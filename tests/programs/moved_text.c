/*
 * moved_text WAY [wait]: replaces or drops the pages of its own code, as servers do that want huge
 * pages. With `wait` it prints its id, and reads a line before that and after.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define MOVED __attribute__((noipa, section(".text.hot")))
#define PAGE 4096UL
#define CODE (PROT_READ | PROT_EXEC)
#define DATA (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static volatile int sink;

/* These have pages of their own, so that the mover and its stubs stay where they are. */
MOVED __attribute__((aligned(PAGE))) int leaf(int n)
{
	sink += n;
	return n + 1;
}

MOVED int outer(int n)
{
	return leaf(n) + leaf(n + 1);
}

KEEP __attribute__((aligned(PAGE))) int before(void)
{
	return outer(1);
}

KEEP int after(void)
{
	return outer(2);
}

static char *volatile text;
static volatile size_t size = PAGE;

static char *copy_to(char *place)
{
	return memcpy(place, text, size);
}

static char *fresh_copy(void)
{
	return copy_to(mmap(NULL, size, DATA, ANONYMOUS, -1, 0));
}

static int copy_back(const char *copy, int flags)
{
	if (mmap(text, size, CODE | PROT_WRITE, ANONYMOUS | flags, -1, 0) != text)
		return 1;
	memcpy(text, copy, size);
	return 0;
}

static int by_remapping(void)
{
	char *copy = fresh_copy();

	return mprotect(copy, size, CODE) ||
	       mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text;
}

static int by_overwriting(void)
{
	return copy_back(fresh_copy(), MAP_FIXED) || mprotect(text, size, CODE);
}

static int through_the_heap(void)
{
	char *block = malloc(size + 3);

	return copy_back(copy_to(block + 3), MAP_FIXED);
}

static int after_unmapping(void)
{
	char *copy = fresh_copy();

	return munmap(text, size) || copy_back(copy, 0);
}

/* A new library has the tracer read the mappings while the code is away. */
static int across_a_dlopen(void)
{
	char *copy = fresh_copy();

	return munmap(text, size) || !dlopen("libm.so.6", RTLD_NOW) || copy_back(copy, 0);
}

static int from_its_new_place(void)
{
	char *place = mmap(NULL, size, PROT_NONE, ANONYMOUS, -1, 0);

	return mremap(text, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place) != place ||
	       copy_back(place, MAP_FIXED);
}

static int through_a_file(void)
{
	int file = memfd_create("text", 0);

	return write(file, text, size) != (ssize_t)size ||
	       mmap(text, size, CODE, MAP_SHARED | MAP_FIXED, file, 0) != text;
}

static int by_a_plain_call(void)
{
	char *copy = fresh_copy();

	return mprotect(copy, size, CODE) ||
	       syscall(SYS_mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) !=
		       (long)text;
}

static int dropping(void)
{
	return madvise(text, size, MADV_DONTNEED);
}

static int dropping_by_a_plain_call(void)
{
	return (int)syscall(SYS_madvise, text, size, MADV_DONTNEED);
}

/* Neither call changes the code. */
static int harmlessly(void)
{
	return madvise(text, size, MADV_WILLNEED) ||
	       mmap(text, size, DATA, ANONYMOUS, -1, 0) == text;
}

// clang-format off
#define WAY(name) { #name, name }
// clang-format on

static const struct {
	const char *name;
	int (*run)(void);
} ways[] = { WAY(by_remapping),	   WAY(by_overwriting),	    WAY(through_the_heap),
	     WAY(after_unmapping), WAY(from_its_new_place), WAY(through_a_file),
	     WAY(by_a_plain_call), WAY(dropping),	    WAY(dropping_by_a_plain_call),
	     WAY(harmlessly),	   WAY(across_a_dlopen) };

static void await_line(int waits, int number)
{
	if (!waits)
		return;
	printf("%d\n", number);
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	int failed, status = 1;

	text = (char *)((uintptr_t)leaf & -PAGE);
	await_line(argc > 2, getpid());
	failed = before() != 5;
	for (size_t i = 0; i < sizeof(ways) / sizeof(ways[0]); i++)
		if (!strcmp(argv[1], ways[i].name))
			status = ways[i].run();
	await_line(argc > 2, status);
	failed |= status || after() != 7;
	if (!fork())
		_exit(after() != 7);
	if (wait(&status) < 0 || status || failed)
		return 1;
	puts("ok");
	return 0;
}
