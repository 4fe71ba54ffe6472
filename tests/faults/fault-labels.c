// flags: -O2 -g -fno-builtin
// expect: checked_load=30 complain=21 getppid=21 behind_trap=1
// Code that only the handler of a fault leads to: a label in a table of distances, and what follows
// a trap.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

extern const int fixup[2];

KEEP int complain(int code)
{
	return -code;
}

KEEP int checked_load(const int *place)
{
	__asm__ goto(
		"1: cmpl $0, (%0)\n"
		".pushsection .rodata; .balign 4; fixup: .long 1b - ., %l[failed] - .; .popsection"
		:
		: "r"(place)
		: "cc"
		: failed);
	return *place;
failed:
	return complain(getppid() >= 0) - 1;
}

KEEP int behind_trap(void)
{
	__asm__ volatile("ud2");
	return complain(getppid() >= 0) + 2;
}

static void resume(int signal, siginfo_t *info, void *context)
{
	greg_t *ip = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	if (signal == SIGILL)
		*ip += 2;
	else if (*ip == (greg_t)&fixup[0] + fixup[0])
		*ip = (greg_t)&fixup[1] + fixup[1];
	else
		_exit(1);
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = resume, .sa_flags = SA_SIGINFO };
	int three = 3, sum = 0;

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	for (int i = 0; i < 30; i++)
		sum += checked_load(i % 3 == 1 ? &three : NULL);
	if (sum + behind_trap() != -9)
		return 1;
	puts("ok");
	return 0;
}
