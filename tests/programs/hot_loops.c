/* Loops whose paths join that of a rare call's return, so that its exit probe is hit for nothing.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define TURNS 20000000L

LEAF(leaf)

static volatile long rare_calls, stop;

KEEP void rare(void)
{
	rare_calls++;
}

static void (*volatile rare_pointer)(void) = rare;

/* In assembly, so that the call's return address is the loop's own join at any optimisation. */
#define LOOP_AROUND(name, call)                               \
	void name(long turns);                                \
	asm(".text\n.type " #name ", @function\n" #name ":\n" \
	    "	push %rbx\n"                                    \
	    "	mov %rdi, %rbx\n"                               \
	    "1:	test $0x3fffff, %ebx\n"                       \
	    "	jnz 2f\n"                                       \
	    "	call " call "\n"                              \
	    "2:	dec %rbx\n"                                   \
	    "	jnz 1b\n"                                       \
	    "	pop %rbx\n"                                     \
	    "	ret\n"                                          \
	    ".size " #name ", . - " #name)

LOOP_AROUND(calls_directly, "rare");
LOOP_AROUND(calls_by_pointer, "*rare_pointer(%rip)");

void count_down(long turns);
asm(".text\n.type count_down, @function\ncount_down:\n"
    "	dec %rdi\n"
    "	jnz count_down\n"
    "	ret\n"
    "	.fill 8, 1, 0xcc\n"
    ".size count_down, . - count_down");

SCENARIO(direct)
{
	calls_directly(TURNS);
	printf("%ld\n", rare_calls);
	return 0;
}

SCENARIO(by_pointer)
{
	rare_pointer();
	calls_by_pointer(TURNS);
	printf("%ld\n", rare_calls);
	return 0;
}

SCENARIO(loop_at_entry)
{
	void (*volatile pointer)(long) = count_down;

	pointer(TURNS);
	leaf();
	return 0;
}

KEEP void *keep_calling(void *calls)
{
	for (; !stop; ++*(long *)calls) {
		leaf();
		for (int i = 0; i < 5000; i++)
			WORK();
	}
	return NULL;
}

SCENARIO(beside_a_thread)
{
	pthread_t thread;
	long calls = 0;

	pthread_create(&thread, NULL, keep_calling, &calls);
	calls_directly(TURNS);
	usleep(200000);
	stop = 1;
	pthread_join(thread, NULL);
	printf("%ld\n", calls);
	return 0;
}

KEEP void *outlive_main(void *unused)
{
	usleep(100000);
	leaf();
	if (!fork())
		_exit(0);
	wait(NULL);
	usleep(300000);
	leaf();
	return unused;
}

SCENARIO(without_main_thread)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive_main, NULL);
	pthread_exit(NULL);
}
