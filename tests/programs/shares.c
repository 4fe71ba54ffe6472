/* Programs whose processor time goes to known places. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

INLINE long used_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By the task's own clock, so that a loaded machine changes nothing. */
#define FOR_MILLISECONDS(count) \
	for (long end = used_microseconds() + (count)*1000L; used_microseconds() < end;)

#define BURNER(name)                             \
	KEEP void name(int milliseconds)         \
	{                                        \
		FOR_MILLISECONDS(milliseconds)   \
		for (int i = 0; i < 100000; i++) \
			sink += i;               \
	}

BURNER(seventy)
BURNER(twenty)
BURNER(ten)
BURNER(burn)

KEEP void middle(void)
{
	volatile char room[3000];

	room[0] = 1;
	twenty(200);
	WORK();
}

SCENARIO(split)
{
	seventy(700);
	middle();
	ten(100);
	WORK();
	return 0;
}

/* So small that the mcount engine moves a part of its loop into a trampoline. */
KEEP unsigned long tight(unsigned long x, long rounds)
{
	while (rounds--) {
		x = x * 6364136223846793005 + 1;
		__asm__("" : "+r"(x));
	}
	return x;
}

SCENARIO(in_trampolines)
{
	pid_t child = fork();

	FOR_MILLISECONDS(150)
	sink = tight(sink, 1000000);
	if (child)
		wait(NULL);
	return 0;
}

KEEP void *in_thread(void *unused)
{
	twenty(100);
	return NULL;
}

/* A thread, a child, a new program and a library that is unloaded again take 100 ms each. */
SCENARIO(family)
{
	pthread_t thread;

	if (argc > 2) {
		void *library = dlopen(argv[1], RTLD_NOW);

		ten(100);
		((void (*)(int))dlsym(library, "burn"))(100);
		return dlclose(library);
	}
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		seventy(100);
		execl(argv[0], argv[0], argv[1], "again", NULL);
	}
	wait(NULL);
	return 0;
}

/* It runs itself by way of a shell, and that run does so directly. Each takes 200 ms. */
SCENARIO(through_a_shell)
{
	(argc == 1 ? seventy : argc == 2 ? twenty : ten)(200);
	if (argc == 1)
		execl("/bin/sh", "sh", "-c", "\"$0\" again; exit", argv[0], NULL);
	if (argc == 2)
		execl(argv[0], argv[0], "and", "again", NULL);
	return argc != 3;
}

/* Half of the time in code that comes from no file, and half in the kernel. */
SCENARIO(elsewhere)
{
	static const char count_down[] = "\xff\xcf\x75\xfc\xc3";
	static char zeroes[1 << 20];
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("/dev/zero", O_RDONLY);

	memcpy(code, count_down, sizeof(count_down));
	FOR_MILLISECONDS(150)
	((void (*)(int))code)(500000);
	FOR_MILLISECONDS(150)
	CHECK(read(fd, zeroes, sizeof(zeroes)) > 0);
	return 0;
}

KEEP void descend(int levels)
{
	volatile char room[4000];

	room[0] = 1;
	if (levels)
		descend(levels - 1);
	else
		burn(50);
	WORK();
}

SCENARIO(deep)
{
	descend(40);
	return 0;
}

KEEP void *await_request(void *unused)
{
	char byte;

	CHECK(write(1, "ready\n", 6) == 6 && read(0, &byte, 1) == 1);
	burn(100);
	return NULL;
}

SCENARIO(on_request)
{
	pthread_t thread;

	pthread_create(&thread, NULL, await_request, NULL);
	return pthread_join(thread, NULL);
}
