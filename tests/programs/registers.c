/*
 * A compiler that knows its callee may keep a value in any register across the call. This fills
 * them all, and compares them before, inside and after a function that changes none. It does so for
 * a task's first call, and for enough calls to fill several buffers.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define CALLS 1500
#define COMPONENTS 0xe7 /* x87, SSE, AVX and AVX-512, where the processor has them */

/* The layout of xsave, and then the other registers. */
struct state {
	unsigned char x87_status[6], x87_last_instruction[18], x87[136], sse[256], unused[96];
	unsigned long components, header[7];
	unsigned char wide[4096 - 576];
	unsigned long general[15], flags;
} __attribute__((aligned(64)));

struct state wanted, before, inside, behind;

void bystander(void), call_bystander(void);

asm(".macro each_register action, state\n"
    "	.set place, 4096\n"
    "	.irp name, rax, rdx, rbx, rcx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n"
    "	\\action %\\name, \\state+place(%rip)\n"
    "	.set place, place + 8\n"
    "	.endr\n"
    ".endm\n"
    ".macro load register, memory\n"
    "	mov \\memory, \\register\n"
    ".endm\n"
    ".macro extended action, state\n"
    "	mov $0xe7, %eax\n"
    "	mov $0, %edx\n"
    "	\\action \\state(%rip)\n"
    ".endm\n"
    ".macro snapshot state\n"
    "	each_register mov, \\state\n"
    "	pushfq\n"
    "	.cfi_adjust_cfa_offset 8\n"
    "	popq \\state+4216(%rip)\n"
    "	.cfi_adjust_cfa_offset -8\n"
    "	extended xsave, \\state\n"
    "	each_register load, \\state\n"
    ".endm\n"
    ".text\n"
    ".type bystander, @function\n"
    "bystander:\n"
    "	.cfi_startproc\n"
    "	snapshot inside\n"
    "	ret\n"
    "	.cfi_endproc\n"
    ".size bystander, . - bystander\n"
    ".type call_bystander, @function\n"
    "call_bystander:\n"
    "	.cfi_startproc\n"
    "	.irp name, rbx, rbp, r12, r13, r14, r15\n"
    "	push %\\name\n"
    "	.cfi_adjust_cfa_offset 8\n"
    "	.endr\n"
    "	extended xrstor, wanted\n"
    "	fld1\n"
    "	fldpi\n"
    "	each_register load, wanted\n"
    "	cmp %rax, %rdx\n"
    "	snapshot before\n"
    "	call bystander\n"
    "	snapshot behind\n"
    "	fninit\n"
    "	.irp name, r15, r14, r13, r12, rbp, rbx\n"
    "	pop %\\name\n"
    "	.cfi_adjust_cfa_offset -8\n"
    "	.endr\n"
    "	ret\n"
    "	.cfi_endproc\n"
    ".size call_bystander, . - call_bystander\n");

INLINE void choose_values(void)
{
	unsigned enabled;

	asm volatile("xsave %0" : "+m"(wanted) : "a"(COMPONENTS), "d"(0));
	asm("xgetbv" : "=a"(enabled) : "c"(0) : "rdx");
	wanted.components = enabled & COMPONENTS;
	for (size_t i = 0; i < sizeof(wanted.sse); i++)
		wanted.sse[i] = i + 1;
	for (size_t i = 0; i < sizeof(wanted.wide); i++)
		wanted.wide[i] = i % 251 + 1;
}

/* Some processors forget the last x87 instruction at a context switch. */
INLINE int is_as_before(struct state *state)
{
	memcpy(state->x87_last_instruction, before.x87_last_instruction,
	       sizeof(before.x87_last_instruction));
	return !memcmp((char *)state, (char *)&before, sizeof(before));
}

KEEP void *compare_all(void *task)
{
	int changed = 0;

	for (int call = 0; call < CALLS; call++) {
		for (int i = 0; i < 15; i++)
			wanted.general[i] = (wanted.general[14] + i + 1) * 0x9e3779b97f4a7c15;
		errno = call;
		call_bystander();
		changed += *(volatile int *)&errno != call || !is_as_before(&inside) ||
			   !is_as_before(&behind);
	}
	dprintf(1, "%s %d\n", (char *)task, changed);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	dprintf(1, "errno %d\n", errno);
	choose_values();
	compare_all("main");
	CHECK(!pthread_create(&thread, NULL, compare_all, "thread"));
	pthread_join(thread, NULL);
	if (fork())
		wait(NULL);
	else
		compare_all("child");
	return 0;
}
