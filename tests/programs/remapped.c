/*
 * Each scenario calls two functions, does something to the pages of their code, and calls them
 * again. `straddling` begins just before the page that `apart` lies in.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenario.h"

#define PAGE 4096L
#define CODE (PROT_READ | PROT_EXEC)
#define DATA (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

#ifdef __aarch64__
__asm__(".text; .balign 4096; .skip 4092\n"
	".globl straddling; .type straddling, %function\n"
	"straddling: add w0, w0, #1; ret; .size straddling, 8\n"
	".globl apart; .type apart, %function\n"
	"apart: add w0, w0, #2; ret; .size apart, 8; .balign 4096");
#else
__asm__(".text; .balign 4096; .skip 4094, 0xcc\n"
	".globl straddling; .type straddling, @function\n"
	"straddling: lea 0x1000(%rdi), %eax; sub $0xfff, %eax; ret\n"
	".size straddling, . - straddling; .balign 64\n"
	".globl apart; .type apart, @function\n"
	"apart: lea 0x1000(%rdi), %eax; sub $0xffe, %eax; ret\n"
	".size apart, . - apart; .balign 4096, 0xcc");
#endif

int straddling(int number), apart(int number);

/* NOLINTNEXTLINE(*-reserved-identifier,cert-dcl*) */
extern char __executable_start[], _init[], etext[];

#define TEXT ((char *)((uintptr_t)_init & -PAGE))
#define TEXT_SIZE ((etext - TEXT + PAGE - 1) & -PAGE)
#define ONE_PAGE ((char *)((uintptr_t)apart & -PAGE))
#define OFFSET(address) ((address)-__executable_start)
#define OWN_FILE open("/proc/self/exe", O_RDONLY)
#define AROUND(action) (before(), CHECK(action), after(), puts("ok") < 0)

KEEP void before(void)
{
	CHECK(straddling(1) == 2 && apart(1) == 3);
}

KEEP void after(void)
{
	CHECK(straddling(2) == 3 && apart(2) == 4);
}

INLINE int move_copy(char *code, long size, int from_file)
{
	char *copy = mmap(NULL, size, DATA, ANONYMOUS, -1, 0);

	if (from_file)
		CHECK(pread(OWN_FILE, copy, size, OFFSET(code)) == size);
	else
		memcpy(copy, code, size);
	return !mprotect(copy, size, CODE) &&
	       mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code;
}

INLINE int map_file(char *code, long size, int flags)
{
	int fd = OWN_FILE;

	return mmap(code, size, CODE, flags | MAP_FIXED, fd, OFFSET(code)) == code && !close(fd);
}

SCENARIO(drops_all)
{
	return AROUND(!madvise(TEXT, TEXT_SIZE, MADV_DONTNEED));
}

SCENARIO(drops_one_page)
{
	return AROUND(!madvise(ONE_PAGE, 1, MADV_DONTNEED));
}

SCENARIO(drops_by_syscall)
{
	return AROUND(!syscall(SYS_madvise, ONE_PAGE - PAGE, PAGE, MADV_DONTNEED));
}

/* Data that is dropped by the same call is still reset. */
SCENARIO(drops_code_and_data)
{
	static char before_image[PAGE] __attribute__((aligned(PAGE)));
	char *data = mmap(__executable_start - PAGE, PAGE, DATA, ANONYMOUS, -1, 0);

	CHECK(data == __executable_start - PAGE);
	*data = 1;
	return AROUND(!madvise(data, TEXT + TEXT_SIZE - data, MADV_DONTNEED) && !*data &&
		      madvise(before_image + 1, PAGE, MADV_DONTNEED));
}

/* That takes in the C library, and under the mcount engine the trampolines. */
SCENARIO(drops_every_mapping_of_code)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], permissions[8], *start, *end;

	before();
	while (fgets(line, sizeof(line), maps))
		if (sscanf(line, "%p-%p %4s", &start, &end, permissions) == 3 &&
		    permissions[2] == 'x' && !strchr(line, '['))
			CHECK(!madvise(start, end - start, MADV_DONTNEED));
	after();
	return puts("ok") < 0;
}

SCENARIO(moves_copy)
{
	return AROUND(move_copy(TEXT, TEXT_SIZE, 0) && dlopen("libm.so.6", RTLD_NOW));
}

SCENARIO(moves_copy_of_file)
{
	return AROUND(move_copy(ONE_PAGE, PAGE, 1));
}

SCENARIO(maps_file)
{
	return AROUND(map_file(TEXT, TEXT_SIZE, MAP_PRIVATE));
}

SCENARIO(maps_one_page_by_syscall)
{
	return AROUND(syscall(SYS_mmap, ONE_PAGE, PAGE, CODE, MAP_PRIVATE | MAP_FIXED, OWN_FILE,
			      OFFSET(ONE_PAGE)) == (long)ONE_PAGE);
}

SCENARIO(fills_from_file)
{
	return AROUND(mmap(ONE_PAGE, PAGE, DATA, ANONYMOUS | MAP_FIXED, -1, 0) == ONE_PAGE &&
		      pread(OWN_FILE, ONE_PAGE, PAGE, OFFSET(ONE_PAGE)) == PAGE &&
		      !mprotect(ONE_PAGE, PAGE, CODE));
}

/* As node does. */
SCENARIO(fills_from_copy)
{
	static char copy[PAGE];

	return AROUND(memcpy(copy, ONE_PAGE, PAGE) &&
		      mmap(ONE_PAGE, PAGE, DATA | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0) ==
			      ONE_PAGE &&
		      memcpy(ONE_PAGE, copy, PAGE) && !mprotect(ONE_PAGE, PAGE, CODE));
}

SCENARIO(maps_shared_file)
{
	return AROUND(map_file(ONE_PAGE, PAGE, MAP_SHARED));
}

#ifdef __x86_64__
/* The new page makes `apart` add 3. */
SCENARIO(maps_other_code)
{
	char *copy = mmap(NULL, PAGE, DATA | PROT_EXEC, ANONYMOUS, -1, 0);

	before();
	CHECK(pread(OWN_FILE, copy, PAGE, OFFSET(ONE_PAGE)) == PAGE);
	copy[(uintptr_t)apart % PAGE + 7]--;
	CHECK(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, ONE_PAGE) == ONE_PAGE);
	return straddling(2) != 3 || apart(2) != 5;
}

/* With an argument it ends without exit(), once its input has. */
SCENARIO(drops_by_instruction)
{
	long result = SYS_madvise;

	before();
	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(TEXT), "S"(TEXT_SIZE), "d"(MADV_DONTNEED)
			 : "rcx", "r11", "memory");
	after();
	if (argc > 1)
		_exit(getchar() != EOF);
	return (int)result;
}
#endif

KEEP void *call_often(void *done)
{
	for (int i = 0; i < 200000; i++)
		after();
	return *(void *volatile *)done = done;
}

SCENARIO(remaps_under_a_thread)
{
	void *volatile done = NULL;
	pthread_t thread;

	pthread_create(&thread, NULL, call_often, (void *)&done);
	while (!done)
		CHECK(map_file(ONE_PAGE, PAGE, MAP_PRIVATE) &&
		      !madvise(TEXT, TEXT_SIZE, MADV_DONTNEED));
	return pthread_join(thread, NULL);
}

/* The argument is the path of library.c. */
SCENARIO(drops_library)
{
	void (*serve)(void (*)(void)) = dlsym(dlopen(argv[1], RTLD_NOW), "library_serve");

	CHECK(!madvise((void *)((uintptr_t)serve & -PAGE), PAGE, MADV_DONTNEED));
	serve(after);
	return 0;
}
