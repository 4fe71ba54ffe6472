#include "user/record/sources/syscalls/syscall_signatures.h"

#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/mman.h>
#include <sys/socket.h>

#include "user/base/text.h"

#define INT ARG_INT
#define LONG ARG_LONG
#define BITS ARG_BITS
#define WORD ARG_WORD
#define PTR ARG_POINTER
#define STR ARG_STRING
#define FD ARG_FD
#define AT NAMED(DIRFD)

/* Only a call that may create a file has a mode. */
static void refine_open(const uint64_t *arguments, uint8_t *kinds)
{
	size_t flags = kinds[1] == NAMED(OPEN) ? 1 : 2;

	if (!(arguments[flags] & (O_CREAT | __O_TMPFILE)))
		kinds[flags + 1] = ARG_NONE;
}

static void refine_fcntl(const uint64_t *arguments, uint8_t *kinds)
{
	switch ((uint32_t)arguments[1]) {
	case F_GETFD:
	case F_GETFL:
	case F_GETOWN:
	case F_GETPIPE_SZ:
	case F_GET_SEALS:
		kinds[2] = ARG_NONE;
		break;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
	case F_SETOWN:
	case F_SETPIPE_SZ:
		kinds[2] = INT;
		break;
	case F_SETFD:
		kinds[2] = NAMED(FD_FLAGS);
		break;
	case F_SETFL:
		kinds[2] = NAMED(OPEN);
		break;
	default:
		break;
	}
}

static void refine_futex(const uint64_t *arguments, uint8_t *kinds)
{
	switch ((int)arguments[1] & FUTEX_CMD_MASK) {
	case FUTEX_UNLOCK_PI:
	case FUTEX_TRYLOCK_PI:
		kinds[2] = ARG_NONE;
		break;
	case FUTEX_WAKE:
		kinds[3] = ARG_NONE;
		break;
	case FUTEX_WAIT:
	case FUTEX_LOCK_PI:
		kinds[4] = ARG_NONE;
		break;
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
	case FUTEX_CMP_REQUEUE_PI:
	case FUTEX_WAKE_OP:
		kinds[3] = INT;
		break;
	default:
		break;
	}
}

static void refine_mremap(const uint64_t *arguments, uint8_t *kinds)
{
	if (!(arguments[3] & MREMAP_FIXED))
		kinds[4] = ARG_NONE;
}

/* Each level numbers its options by itself. */
static void refine_socket_option(const uint64_t *arguments, uint8_t *kinds)
{
	if ((int)arguments[1] == SOL_SOCKET)
		kinds[2] = NAMED(SOCKET_OPTION);
}

static const struct syscall_signature signatures[] = {
	/* Files, by descriptor */
	{ "read write getdents getdents64 flistxattr", { FD, PTR, LONG } },
	{ "readv writev", { FD, PTR, INT } },
	{ "pread64 pwrite64", { FD, PTR, LONG, LONG } },
	{ "preadv pwritev", { FD, PTR, INT, LONG } },
	{ "preadv2 pwritev2", { FD, PTR, INT, LONG, WORD, BITS } },
	{ "close dup fsync fdatasync syncfs fchdir", { FD } },
	{ "close_range", { INT, INT, BITS } },
	{ "dup2 listen inotify_rm_watch", { FD, INT } },
	{ "dup3", { FD, INT, NAMED(FILE_FLAGS) } },
	{ "lseek", { FD, LONG, NAMED(WHENCE) } },
	{ "fstat fstatfs timerfd_gettime", { FD, PTR } },
	{ "fcntl", { FD, NAMED(FCNTL), WORD }, .refine = refine_fcntl },
	{ "ioctl", { FD, NAMED(IOCTL), WORD } },
	{ "flock", { FD, NAMED(FLOCK) } },
	{ "ftruncate", { FD, LONG } },
	{ "fallocate", { FD, BITS, LONG, LONG } },
	{ "fadvise64", { FD, LONG, LONG, INT } },
	{ "readahead", { FD, LONG, LONG } },
	{ "sync_file_range", { FD, LONG, LONG, BITS } },
	{ "fchmod", { FD, ARG_MODE } },
	{ "fchown", { FD, INT, INT } },
	{ "sendfile", { FD, FD, PTR, LONG } },
	{ "splice copy_file_range", { FD, PTR, FD, PTR, LONG, BITS } },
	{ "tee", { FD, FD, LONG, BITS } },
	{ "vmsplice", { FD, PTR, LONG, BITS } },
	{ "cachestat", { FD, PTR, PTR, BITS } },
	{ "pipe2", { PTR, NAMED(FILE_FLAGS) } },
	{ "fgetxattr", { FD, STR, PTR, LONG } },
	{ "fsetxattr", { FD, STR, PTR, LONG, BITS } },
	{ "fremovexattr", { FD, STR } },

	/* Files, by name */
	{ "open", { STR, NAMED(OPEN), ARG_MODE }, .refine = refine_open },
	{ "openat", { AT, STR, NAMED(OPEN), ARG_MODE }, .refine = refine_open },
	{ "openat2 readlinkat", { AT, STR, PTR, LONG } },
	{ "creat mkdir chmod", { STR, ARG_MODE } },
	{ "mkdirat fchmodat", { AT, STR, ARG_MODE } },
	{ "fchmodat2", { AT, STR, ARG_MODE, NAMED(AT) } },
	{ "mknod", { STR, ARG_MODE, BITS } },
	{ "mknodat", { AT, STR, ARG_MODE, BITS } },
	{ "stat lstat statfs utime utimes", { STR, PTR } },
	{ "newfstatat utimensat", { AT, STR, PTR, NAMED(AT) } },
	{ "futimesat", { AT, STR, PTR } },
	{ "statx", { AT, STR, NAMED(AT), BITS, PTR } },
	{ "access", { STR, NAMED(ACCESS) } },
	{ "faccessat", { AT, STR, NAMED(ACCESS) } },
	{ "faccessat2", { AT, STR, NAMED(ACCESS), NAMED(ACCESS_AT) } },
	{ "chdir chroot rmdir unlink acct swapoff mq_unlink", { STR } },
	{ "unlinkat", { AT, STR, NAMED(UNLINK) } },
	{ "rename link symlink pivot_root removexattr lremovexattr", { STR, STR } },
	{ "renameat", { AT, STR, AT, STR } },
	{ "renameat2", { AT, STR, AT, STR, NAMED(RENAME) } },
	{ "linkat", { AT, STR, AT, STR, NAMED(AT) } },
	{ "symlinkat", { STR, AT, STR } },
	{ "readlink listxattr llistxattr", { STR, PTR, LONG } },
	{ "truncate", { STR, LONG } },
	{ "chown lchown", { STR, INT, INT } },
	{ "fchownat", { AT, STR, INT, INT, NAMED(AT) } },
	{ "getxattr lgetxattr", { STR, STR, PTR, LONG } },
	{ "setxattr lsetxattr", { STR, STR, PTR, LONG, BITS } },
	{ "name_to_handle_at", { AT, STR, PTR, PTR, BITS } },
	{ "open_by_handle_at", { AT, PTR, NAMED(OPEN) } },
	{ "umask", { ARG_MODE }, ARG_MODE },
	{ "memfd_create umount2 swapon fsopen delete_module", { STR, BITS } },
	{ "mount", { STR, STR, PTR, WORD, PTR } },
	{ "open_tree fspick", { AT, STR, BITS } },
	{ "move_mount", { AT, STR, AT, STR, BITS } },
	{ "mount_setattr", { AT, STR, BITS, PTR, LONG } },
	{ "fsconfig", { FD, INT, STR, PTR, INT } },
	{ "fsmount", { FD, BITS, BITS } },
	{ "inotify_add_watch finit_module", { FD, STR, BITS } },

	/* Memory */
	{ "mmap", { PTR, LONG, NAMED(PROTECTION), NAMED(MMAP), INT, WORD }, PTR },
	{ "mremap", { PTR, LONG, LONG, NAMED(MREMAP), PTR }, PTR, refine_mremap },
	{ "mprotect", { PTR, LONG, NAMED(PROTECTION) } },
	{ "pkey_mprotect", { PTR, LONG, NAMED(PROTECTION), INT } },
	{ "madvise", { PTR, LONG, NAMED(MADVISE) } },
	{ "munmap mlock munlock getcwd set_robust_list rt_sigsuspend rt_sigpending sethostname "
	  "setdomainname clone3",
	  { PTR, LONG } },
	{ "msync mlock2 mseal", { PTR, LONG, BITS } },
	{ "mincore", { PTR, LONG, PTR } },
	{ "brk", { PTR }, PTR },
	{ "shmat", { INT, PTR, BITS }, PTR },
	{ "map_shadow_stack", { PTR, LONG, BITS }, PTR },
	{ "shmget", { BITS, LONG, ARG_MODE } },
	{ "mbind", { PTR, LONG, INT, PTR, LONG, BITS } },
	{ "get_mempolicy", { PTR, PTR, LONG, PTR, WORD } },
	{ "membarrier", { INT, BITS, INT } },
	{ "process_vm_readv process_vm_writev", { INT, PTR, LONG, PTR, LONG, WORD } },

	/* Sockets */
	{ "socket", { NAMED(FAMILY), NAMED(SOCKET_TYPE), INT } },
	{ "socketpair", { NAMED(FAMILY), NAMED(SOCKET_TYPE), INT, PTR } },
	{ "bind connect", { FD, PTR, INT } },
	{ "accept getsockname getpeername mq_getsetattr", { FD, PTR, PTR } },
	{ "accept4", { FD, PTR, PTR, NAMED(SOCKET_FLAGS) } },
	{ "sendto", { FD, PTR, LONG, NAMED(MESSAGE), PTR, INT } },
	{ "recvfrom", { FD, PTR, LONG, NAMED(MESSAGE), PTR, PTR } },
	{ "sendmsg recvmsg", { FD, PTR, NAMED(MESSAGE) } },
	{ "sendmmsg", { FD, PTR, INT, NAMED(MESSAGE) } },
	{ "recvmmsg", { FD, PTR, INT, NAMED(MESSAGE), PTR } },
	{ "shutdown", { FD, NAMED(SHUTDOWN) } },
	{ "setsockopt", { FD, NAMED(LEVEL), INT, PTR, INT }, .refine = refine_socket_option },
	{ "getsockopt", { FD, NAMED(LEVEL), INT, PTR, PTR }, .refine = refine_socket_option },

	/* Waiting */
	{ "futex", { PTR, NAMED(FUTEX), INT, PTR, PTR, BITS }, .refine = refine_futex },
	{ "futex_waitv", { PTR, INT, BITS, PTR, NAMED(CLOCK) } },
	{ "futex_wake", { PTR, WORD, INT, BITS } },
	{ "futex_wait", { PTR, LONG, WORD, BITS, PTR, NAMED(CLOCK) } },
	{ "poll", { PTR, INT, INT } },
	{ "ppoll", { PTR, INT, PTR, PTR, LONG } },
	{ "select", { INT, PTR, PTR, PTR, PTR } },
	{ "pselect6", { INT, PTR, PTR, PTR, PTR, PTR } },
	{ "epoll_create1", { NAMED(EPOLL_FLAGS) } },
	{ "epoll_ctl", { FD, NAMED(EPOLL), FD, PTR } },
	{ "epoll_wait", { FD, PTR, INT, INT } },
	{ "epoll_pwait", { FD, PTR, INT, INT, PTR, LONG } },
	{ "epoll_pwait2", { FD, PTR, INT, PTR, PTR, LONG } },
	{ "eventfd2", { INT, NAMED(EVENTFD) } },
	{ "io_uring_enter", { FD, INT, INT, BITS, PTR, LONG } },
	{ "io_uring_register", { FD, INT, PTR, INT } },
	{ "io_submit", { WORD, LONG, PTR } },
	{ "io_getevents", { WORD, LONG, LONG, PTR, PTR } },
	{ "semop", { INT, PTR, INT } },
	{ "semtimedop", { INT, PTR, INT, PTR } },
	{ "msgsnd", { INT, PTR, LONG, BITS } },
	{ "msgrcv", { INT, PTR, LONG, LONG, BITS } },
	{ "mq_open", { STR, NAMED(OPEN), ARG_MODE, PTR }, .refine = refine_open },
	{ "mq_timedsend", { FD, PTR, LONG, INT, PTR } },
	{ "mq_timedreceive", { FD, PTR, LONG, PTR, PTR } },

	/* Time */
	{ "clock_gettime clock_settime clock_getres clock_adjtime", { NAMED(CLOCK), PTR } },
	{ "clock_nanosleep", { NAMED(CLOCK), NAMED(TIMER), PTR, PTR } },
	{ "timer_create", { NAMED(CLOCK), PTR, PTR } },
	{ "timer_settime", { INT, NAMED(TIMER), PTR, PTR } },
	{ "timerfd_create", { NAMED(CLOCK), BITS } },
	{ "timerfd_settime", { FD, BITS, PTR, PTR } },

	/* Signals */
	{ "rt_sigaction", { ARG_SIGNAL, PTR, PTR, LONG } },
	{ "rt_sigprocmask", { NAMED(SIGMASK), PTR, PTR, LONG } },
	{ "rt_sigtimedwait", { PTR, PTR, PTR, LONG }, ARG_SIGNAL },
	{ "kill tkill", { INT, ARG_SIGNAL } },
	{ "tgkill", { INT, INT, ARG_SIGNAL } },
	{ "rt_sigqueueinfo", { INT, ARG_SIGNAL, PTR } },
	{ "rt_tgsigqueueinfo", { INT, INT, ARG_SIGNAL, PTR } },
	{ "pidfd_send_signal", { FD, ARG_SIGNAL, PTR, BITS } },
	{ "signalfd", { INT, PTR, LONG } },
	{ "signalfd4", { INT, PTR, LONG, BITS } },

	/* Processes */
	{ "clone", { ARG_CLONE, PTR, PTR, PTR, PTR } },
	{ "unshare", { NAMED(CLONE_FLAGS) } },
	{ "setns", { FD, NAMED(CLONE_FLAGS) } },
	{ "execve", { STR, PTR, PTR } },
	{ "execveat", { AT, STR, PTR, PTR, NAMED(AT) } },
	{ "wait4", { INT, PTR, NAMED(WAIT), PTR } },
	{ "waitid", { INT, INT, PTR, NAMED(WAITID), PTR } },
	{ "prctl", { NAMED(PRCTL), WORD, WORD, WORD, WORD } },
	{ "arch_prctl", { BITS, WORD } },
	{ "ptrace", { LONG, INT, WORD, WORD } },
	{ "getrlimit setrlimit", { NAMED(RESOURCE), PTR } },
	{ "prlimit64", { INT, NAMED(RESOURCE), PTR, PTR } },
	{ "getrandom", { PTR, LONG, NAMED(RANDOM) } },
	{ "rseq", { PTR, INT, BITS, BITS } },
	{ "seccomp", { INT, BITS, PTR } },
	{ "bpf", { INT, PTR, INT } },
	{ "perf_event_open", { PTR, INT, INT, INT, WORD } },
	{ "pidfd_open", { INT, BITS } },
	{ "pidfd_getfd", { FD, INT, BITS } },
	{ "sched_getattr", { INT, PTR, INT, BITS } },
	{ "sched_setattr", { INT, PTR, BITS } },

	/* Those that plain numbers and pointers describe */
	{ "getpid gettid getppid getuid geteuid getgid getegid getpgrp setsid fork vfork pause sync "
	  "sched_yield rt_sigreturn restart_syscall munlockall inotify_init vhangup uretprobe uprobe",
	  { ARG_NONE } },
	{ "exit exit_group alarm setuid setgid setfsuid setfsgid getpgid getsid epoll_create eventfd "
	  "timer_delete timer_getoverrun sched_getscheduler sched_get_priority_max "
	  "sched_get_priority_min pkey_free",
	  { INT } },
	{ "mlockall personality inotify_init1 userfaultfd memfd_secret", { BITS } },
	{ "pipe uname sysinfo times time set_tid_address shmdt adjtimex", { PTR } },
	{ "setpgid setreuid setregid getpriority ioprio_get pkey_alloc", { INT, INT } },
	{ "getrusage getitimer getgroups setgroups timer_gettime sched_getparam sched_setparam "
	  "sched_rr_get_interval io_setup io_uring_setup",
	  { INT, PTR } },
	{ "nanosleep gettimeofday settimeofday sigaltstack capget capset", { PTR, PTR } },
	{ "setresuid setresgid setpriority ioprio_set", { INT, INT, INT } },
	{ "sched_getaffinity sched_setaffinity sched_setscheduler shmctl msgctl",
	  { INT, INT, PTR } },
	{ "setitimer get_robust_list", { INT, PTR, PTR } },
	{ "getresuid getresgid getcpu", { PTR, PTR, PTR } },
};

const struct syscall_signature *syscall_signature_of(const char *name)
{
	static const struct syscall_signature unknown = { "",
							  { WORD, WORD, WORD, WORD, WORD, WORD } };

	for (size_t i = 0; name && i < ARRAY_SIZE(signatures); i++)
		text_each_word(word, length, signatures[i].names)
			if (!strncmp(word, name, length) && !name[length])
				return &signatures[i];
	return &unknown;
}
