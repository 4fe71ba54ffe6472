#include "user/record/host/ptrace/restarts.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "user/record/host/proc.h"

static enum restart unless_waiting_for_all(uint64_t flags)
{
	return flags & MSG_WAITALL ? RESTART_NOTICED : RESTART_TIMEOUT_ANEW;
}

static bool is_socket(pid_t thread, int descriptor)
{
	char *path = proc_path(thread, descriptor, "");
	struct stat file;
	bool is = stat(path, &file) || S_ISSOCK(file.st_mode);

	free(path);
	return is;
}

enum restart restart_of(pid_t thread, long call, const struct thread_registers *registers)
{
	switch (call) {
#ifdef SYS_poll
	case SYS_poll:
	case SYS_select:
	case SYS_pause:
#endif
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_futex:
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_restart_syscall:
	case SYS_rt_sigsuspend:
	case SYS_wait4:
	case SYS_waitid:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_msgrcv:
	case SYS_mq_timedreceive:
		return RESTART_EXACT;
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return (int)arch_call_argument(registers, 3) < 0 ? RESTART_REPEATED :
								   RESTART_TIMEOUT_ANEW;
	case SYS_rt_sigtimedwait:
		return arch_call_argument(registers, 2) ? RESTART_TIMEOUT_ANEW : RESTART_REPEATED;
	case SYS_semop:
		return RESTART_REPEATED;
	case SYS_recvfrom:
		return unless_waiting_for_all(arch_call_argument(registers, 3));
	case SYS_recvmsg:
		return unless_waiting_for_all(arch_call_argument(registers, 2));
	case SYS_read: /* a socket may have been given a timeout */
	case SYS_readv:
		return is_socket(thread, (int)arch_call_argument(registers, 0)) ?
			       RESTART_TIMEOUT_ANEW :
			       RESTART_EXACT;
	case SYS_accept:
	case SYS_accept4:
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
	case SYS_openat:
		return RESTART_TIMEOUT_ANEW;
	default:
		return RESTART_NOTICED;
	}
}
