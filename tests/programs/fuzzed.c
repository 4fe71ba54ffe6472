/* The program that the records of tests/fuzz/engines.c speak of. It is planned, and never run. */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

struct pair {
	long first, second;
};

int watched;
static jmp_buf escape;
static ucontext_t contexts[2];
static void (*volatile pointer)(void);

/* With these, it passes for a program that has an unwinder of its own. */
__attribute__((section(".gcc_except_table"), used)) static const char handlers;
KEEP void throw_exception(void) __asm__("__cxa_throw");
KEEP void raise_exception(void) __asm__("_Unwind_RaiseException");
KEEP void begin_catch(void) __asm__("__cxa_begin_catch");
LEAF(throw_exception)
LEAF(raise_exception)
LEAF(begin_catch)
LEAF(unw_resume)
LEAF(leaf)

KEEP void empty(void)
{
}

KEEP void jumps(void)
{
	leaf();
}

KEEP void jumps_maybe(int count)
{
	if (count)
		jumps();
	else
		pointer();
}

KEEP void calls_at_once(void)
{
	jumps();
	pointer();
	empty();
	WORK();
}

KEEP double takes_values(const char *text, struct pair pair, double real, char letter)
{
	return real + puts(text) + (double)pair.second + letter;
}

KEEP void switches(void)
{
	swapcontext(&contexts[0], &contexts[1]);
	if (sink)
		longjmp(escape, 1);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	pointer = leaf;
	makecontext(&contexts[1], switches, 0);
	while (!setjmp(escape) && !vfork()) {
		calls_at_once();
		jumps_maybe(argc);
		takes_values(argv[0], (struct pair){ 1, 2 }, 3, 'a');
		switches();
	}
	return pthread_cancel(pthread_self());
}
