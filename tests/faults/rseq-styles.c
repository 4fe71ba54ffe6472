// flags: -O2 -g -falign-functions=1
// expect: from_start=10 with_label=10 in_data=10 built=10 give_up=10
// Ways of declaring a restartable sequence. Each commit takes a write fault, and must be aborted.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <ucontext.h>

#define KEEP __attribute__((noipa))
#define DESCRIPTOR(section)     \
	".pushsection " section \
	",\"aw\"; .balign 32\n3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection\n"
#define ARM "lea 3b(%%rip), %%rax; mov %%rax, 8(%0)\n"
#define SEQUENCE "1: mov (%1), %%rcx; test %%rcx, %%rcx; js 2f; inc %%rcx; mov %%rcx, (%1)\n2:\n"
#define OPERANDS : : "r"(area), "r"(counter) : "rax", "rcx", "memory", "cc"

static long page[512] __attribute__((aligned(4096)));
static volatile int unaborted, failures;

/* The handler lies in no function, and tries again from the function's first instruction. */
KEEP void from_start(struct rseq *area, long *counter)
{
	__asm__ volatile(DESCRIPTOR(
		"__rseq_cs") "0:" ARM SEQUENCE
			     ".pushsection __rseq_failure,\"ax\"; .byte 0x0f, 0xb9, 0x3d\n"
			     ".long 0x53053053\n4: jmp 0b; .popsection" OPERANDS);
}

KEEP void give_up(long *counter)
{
	failures++;
	++*counter;
}

/* Only the handler leads to the label. Its signature is part of a nop. */
KEEP void with_label(struct rseq *area, long *counter)
{
	__asm__ goto(DESCRIPTOR("__rseq_cs") ARM SEQUENCE
		     ".pushsection .text.unlikely,\"ax\"; .byte 0x0f, 0x1f, 0x05\n"
		     ".long 0x53053053\n4: jmp %l[aborted]; .popsection" OPERANDS
		     : aborted);
	return;
aborted:
	give_up(counter);
	failures++;
}

/* No section tells of the descriptor, and the bare signature lies inside the function. */
KEEP void in_data(struct rseq *area, long *counter)
{
	__asm__ volatile(DESCRIPTOR(".data") "mov $0, %%eax\n0:" ARM SEQUENCE
					     "jmp 5f; .long 0x53053053\n4: jmp 0b\n5:" OPERANDS);
}

/* The descriptor is filled in at run time. */
KEEP void built(struct rseq *area, long *counter)
{
	static struct rseq_cs descriptor;

	__asm__ volatile(
		"lea 1f(%%rip), %%rax; mov %%rax, 8(%2); movq $2f - 1f, 16(%2)\n"
		"lea 4f(%%rip), %%rax; mov %%rax, 24(%2)\n"
		"0: mov %2, 8(%0)\n" SEQUENCE
		".pushsection __rseq_failure,\"ax\"; .long 0x53053053\n4: jmp 0b; .popsection"
		:
		: "r"(area), "r"(counter), "r"(&descriptor)
		: "rax", "rcx", "memory", "cc");
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	const unsigned *resumed = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	unaborted += resumed[-1] != 0x53053053;
	mprotect(page, sizeof(page), PROT_READ | PROT_WRITE);
}

int main(void)
{
	static void (*volatile styles[])(struct rseq *, long *) = { from_start, with_label, in_data,
								    built };
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO },
		  NULL);
	for (int i = 0; i < 40; i++) {
		mprotect(page, sizeof(page), PROT_READ);
		styles[i % 4](area, page);
		mprotect(page, sizeof(page), PROT_READ | PROT_WRITE);
	}
	if (unaborted || page[0] != 40 || failures != 20)
		return printf("%d not aborted, %ld updates\n", unaborted, page[0]), 1;
	puts("ok");
	return 0;
}
