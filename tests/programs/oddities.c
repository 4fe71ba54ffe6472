/* Legal but rare things, which a runtime inside the process could get in the way of. */
#include <elf.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "scenario.h"

LEAF(leaf)

SCENARIO(find_auxiliary_vector)
{
	char **behind = argv + argc + 1;

	while (*behind++)
		;
	for (const Elf64_auxv_t *entry = (void *)behind; entry->a_type; entry++)
		if (entry->a_type == AT_PAGESZ)
			printf("%lu\n", entry->a_un.a_val);
	return 0;
}

SCENARIO(exec_bad_pointer)
{
	const char *volatile path = (char *)8;

	CHECK(execv(path, argv) && errno == EFAULT);
	leaf();
	return 0;
}

SCENARIO(exec_without_ipc)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_shmctl, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_shmat, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 5, rules }));
	return execl("/bin/echo", "echo", "ok", NULL);
}

static sigjmp_buf restart;
static volatile long jumps;

KEEP void jump_out(int signal)
{
	jumps++;
	siglongjmp(restart, 1);
}

SCENARIO(jump_out_of_hooks)
{
	signal(SIGALRM, jump_out);
	if (!sigsetjmp(restart, 1))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	while (jumps < 20000)
		leaf();
	signal(SIGALRM, SIG_IGN);
	return puts("ok") < 0;
}
