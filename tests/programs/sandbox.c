/* Programs that the kernel kills for any system call that they would not make themselves. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define ALLOW(call)                                            \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

#if __GLIBC_PREREQ(2, 41)
#define ALLOW_FORK ALLOW(clone), ALLOW(set_robust_list), ALLOW(rt_sigprocmask)
#else
#define ALLOW_FORK ALLOW(clone), ALLOW(set_robust_list)
#endif

/* The timer of a -pg program needs rt_sigreturn. */
#define ALLOW_ONLY(...)                                                                        \
	do {                                                                                   \
		static struct sock_filter rules[] = {                                          \
			BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), \
			ALLOW(rt_sigreturn), __VA_ARGS__,                                      \
			BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)                    \
		};                                                                             \
		confine(&(struct sock_fprog){ sizeof(rules) / sizeof(*rules), rules });        \
	} while (0)

INLINE void confine(const struct sock_fprog *filter)
{
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter));
}

LEAF(step)

KEEP void *work(void *unused)
{
	for (int i = 0; i < 20000; i++)
		step();
	return NULL;
}

SCENARIO(alone)
{
	ALLOW_ONLY(ALLOW(exit_group));
	work(NULL);
	_exit(0);
}

SCENARIO(with_threads)
{
	pthread_t threads[3];

	ALLOW_ONLY(ALLOW(exit_group), ALLOW(exit), ALLOW(clone), ALLOW(clone3), ALLOW(futex),
		   ALLOW(mmap), ALLOW(mprotect), ALLOW(madvise), ALLOW(brk), ALLOW(getrandom),
		   ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rseq), ALLOW(set_robust_list));
	for (int i = 0; i < 3; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, NULL));
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	_exit(0);
}

SCENARIO(with_a_child)
{
	int status = 0;

	ALLOW_ONLY(ALLOW(exit_group), ALLOW_FORK, ALLOW(wait4));
	if (fork())
		wait(&status);
	work(NULL);
	_exit(status != 0);
}

SCENARIO(no_cycle_counter)
{
	CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	work(NULL);
	_exit(0);
}

/* This mode also forbids reading the cycle counter. */
SCENARIO(strict_mode)
{
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	work(NULL);
	return syscall(SYS_exit, 0);
}
