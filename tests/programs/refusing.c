/*
 * refusing CALL FIRST_ARGUMENT ERRNO COMMAND...
 *
 * Runs a command under a seccomp filter that fails a system call. A first argument of -1 stands for
 * any, and an errno of 0 for being killed.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scenario.h"

int main(int argc, char **argv)
{
	unsigned call = strcmp(argv[1], "bpf") ? SYS_perf_event_open : SYS_bpf;
	int first = (int)strtol(argv[2], NULL, 10), code = (int)strtol(argv[3], NULL, 10);
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first, 0, first >= 0),
		BPF_STMT(BPF_RET | BPF_K,
			 code ? SECCOMP_RET_ERRNO | code : SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	execvp(argv[4], argv + 4);
	return 127;
}
