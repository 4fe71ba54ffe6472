/* Calls leaf() from stacks of many shapes. The tests know the lines by the comments on them. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

KEEP void leaf(int value)
{
	sink = value;
}

KEEP void inner(int value)
{
	leaf(value); /* inner */
	WORK();
}

KEEP void jumper(int value)
{
	inner(value);
}

KEEP void outer(int value)
{
	volatile unsigned char untouched[100000];

	untouched[0] = 0;
	jumper(value); /* outer */
	sink = untouched[0];
}

SCENARIO(plain)
{
	outer(1); /* main */
	outer(2);
	return getppid() < 0;
}

KEEP int compare(const void *a, const void *b)
{
	leaf(0);
	WORK();
	return 0;
}

KEEP void on_signal(int number)
{
	leaf(0);
	WORK();
}

/* Under the mcount engine, it returns through a thunk. */
KEEP void *interrupt(void *unused)
{
	return (void *)(long)raise(SIGUSR1);
}

KEEP int compare_by_signal(const void *a, const void *b)
{
	return raise(SIGUSR1);
}

SCENARIO(called_back)
{
	static int pair[2];

	signal(SIGUSR1, on_signal);
	qsort(pair, 2, sizeof(*pair), argc > 1 ? compare_by_signal : compare);
	return 0;
}

SCENARIO(on_signal_stack)
{
	sigaltstack(&(stack_t){ malloc(1 << 16), .ss_size = 1 << 16 }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	return !!interrupt(NULL);
}

KEEP void *worker(void *unused)
{
	for (int i = 0; i < 50; i++)
		inner(i);
	return NULL;
}

SCENARIO(tasks)
{
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	if (!fork())
		_exit(!!worker(NULL));
	return wait(NULL) < 0;
}

KEEP void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf(0);
	WORK();
}

SCENARIO(deep)
{
	descend(1000);
	return 0;
}

/* Any system call but the exit kills it, and the C library does not see the filter installed. */
SCENARIO(sandboxed)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	long result = SYS_seccomp;

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
#ifdef __aarch64__
	asm volatile("mov x8, %0; mov x0, %1; mov x1, #0; mov x2, %2; svc #0; mov %0, x0"
		     : "+r"(result)
		     : "i"(SECCOMP_SET_MODE_FILTER), "r"(&filter)
		     : "x0", "x1", "x2", "x8", "memory");
#else
	asm volatile("syscall"
		     : "+a"(result)
		     : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&filter)
		     : "rcx", "r11", "memory");
#endif
	outer(1);
	_exit(result != 0);
}

/* It calls its argument, and has neither call-frame information nor a frame pointer. */
void undescribed(void (*callee)(int));

asm(".pushsection .text\n"
    ".type undescribed, %function\n"
#ifdef __aarch64__
    "undescribed: str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret\n"
#else
    "undescribed: push %rax; call *%rdi; pop %rax; ret\n"
#endif
    ".size undescribed, . - undescribed\n"
    ".popsection");

SCENARIO(broken)
{
	undescribed(inner);
	return 0;
}
