#include "user/plan/values/constants.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define SIGNULL 0
#define SOCKET_TYPE 0xf

/* clang-format off */

/* Bits to be combined, the highest first; a value of some bits; and a value of the whole. */
#define BIT(name) { (uint32_t)(name), #name }
#define PART(name, mask) { (uint32_t)(name), #name, mask }
#define IS(name) { (uint32_t)(name), #name, UINT64_MAX }

static const struct enumerator open_names[] = {
	BIT(O_TMPFILE), BIT(O_PATH), BIT(O_SYNC), BIT(O_CLOEXEC), BIT(O_NOATIME), BIT(O_NOFOLLOW),
	BIT(O_DIRECTORY), BIT(O_DIRECT), BIT(O_ASYNC), BIT(O_DSYNC), BIT(O_NONBLOCK), BIT(O_APPEND),
	BIT(O_TRUNC), BIT(O_NOCTTY), BIT(O_EXCL), BIT(O_CREAT), PART(O_RDWR, O_ACCMODE),
	PART(O_WRONLY, O_ACCMODE), PART(O_RDONLY, O_ACCMODE),
};

static const struct enumerator descriptor_names[] = {
	BIT(O_CLOEXEC), BIT(O_DIRECT), BIT(O_NONBLOCK),
};

static const struct enumerator at_names[] = {
	BIT(AT_EMPTY_PATH), BIT(AT_NO_AUTOMOUNT), BIT(AT_SYMLINK_FOLLOW), BIT(AT_SYMLINK_NOFOLLOW),
};

static const struct enumerator access_names[] = {
	BIT(R_OK), BIT(W_OK), BIT(X_OK), IS(F_OK),
};

static const struct enumerator seek_names[] = {
	IS(SEEK_SET), IS(SEEK_CUR), IS(SEEK_END), IS(SEEK_DATA), IS(SEEK_HOLE),
};

static const struct enumerator fcntl_names[] = {
	IS(F_DUPFD), IS(F_GETFD), IS(F_SETFD), IS(F_GETFL), IS(F_SETFL), IS(F_GETLK), IS(F_SETLK),
	IS(F_SETLKW), IS(F_SETOWN), IS(F_GETOWN), IS(F_SETSIG), IS(F_GETSIG), IS(F_OFD_GETLK),
	IS(F_OFD_SETLK), IS(F_OFD_SETLKW), IS(F_SETLEASE), IS(F_GETLEASE), IS(F_NOTIFY),
	IS(F_DUPFD_CLOEXEC), IS(F_SETPIPE_SZ), IS(F_GETPIPE_SZ), IS(F_ADD_SEALS), IS(F_GET_SEALS),
};

static const struct enumerator flock_names[] = {
	BIT(LOCK_UN), BIT(LOCK_NB), BIT(LOCK_EX), BIT(LOCK_SH),
};

static const struct enumerator fadvise_names[] = {
	IS(POSIX_FADV_NORMAL), IS(POSIX_FADV_RANDOM), IS(POSIX_FADV_SEQUENTIAL),
	IS(POSIX_FADV_WILLNEED), IS(POSIX_FADV_DONTNEED), IS(POSIX_FADV_NOREUSE),
};

static const struct enumerator buffering_names[] = {
	IS(_IOFBF), IS(_IOLBF), IS(_IONBF),
};

static const struct enumerator protection_names[] = {
	BIT(PROT_EXEC), BIT(PROT_WRITE), BIT(PROT_READ), IS(PROT_NONE),
};

static const struct enumerator mmap_names[] = {
	BIT(MAP_FIXED_NOREPLACE), BIT(MAP_HUGETLB), BIT(MAP_STACK), BIT(MAP_NONBLOCK),
	BIT(MAP_POPULATE), BIT(MAP_NORESERVE), BIT(MAP_LOCKED), BIT(MAP_EXECUTABLE),
	BIT(MAP_DENYWRITE), BIT(MAP_GROWSDOWN), BIT(MAP_ANON), BIT(MAP_FIXED),
	PART(MAP_SHARED_VALIDATE, MAP_TYPE), PART(MAP_PRIVATE, MAP_TYPE),
	PART(MAP_SHARED, MAP_TYPE),
};

static const struct enumerator mremap_names[] = {
	BIT(MREMAP_FIXED), BIT(MREMAP_MAYMOVE),
};

static const struct enumerator msync_names[] = {
	BIT(MS_SYNC), BIT(MS_INVALIDATE), BIT(MS_ASYNC),
};

static const struct enumerator madvise_names[] = {
	IS(MADV_NORMAL), IS(MADV_RANDOM), IS(MADV_SEQUENTIAL), IS(MADV_WILLNEED), IS(MADV_DONTNEED),
	IS(MADV_FREE), IS(MADV_REMOVE), IS(MADV_DONTFORK), IS(MADV_DOFORK), IS(MADV_MERGEABLE),
	IS(MADV_UNMERGEABLE), IS(MADV_HUGEPAGE), IS(MADV_NOHUGEPAGE), IS(MADV_DONTDUMP),
	IS(MADV_DODUMP),
};

static const struct enumerator family_names[] = {
	IS(AF_UNSPEC), IS(AF_UNIX), IS(AF_INET), IS(AF_INET6), IS(AF_NETLINK), IS(AF_PACKET),
	IS(AF_CAN), IS(AF_BLUETOOTH), IS(AF_ALG), IS(AF_VSOCK),
};

static const struct enumerator socket_names[] = {
	BIT(SOCK_CLOEXEC), BIT(SOCK_NONBLOCK), PART(SOCK_PACKET, SOCKET_TYPE),
	PART(SOCK_SEQPACKET, SOCKET_TYPE), PART(SOCK_RDM, SOCKET_TYPE), PART(SOCK_RAW, SOCKET_TYPE),
	PART(SOCK_DGRAM, SOCKET_TYPE), PART(SOCK_STREAM, SOCKET_TYPE),
};

static const struct enumerator message_names[] = {
	BIT(MSG_CMSG_CLOEXEC), BIT(MSG_MORE), BIT(MSG_NOSIGNAL), BIT(MSG_ERRQUEUE),
	BIT(MSG_WAITALL), BIT(MSG_EOR), BIT(MSG_DONTWAIT), BIT(MSG_TRUNC), BIT(MSG_DONTROUTE),
	BIT(MSG_PEEK), BIT(MSG_OOB),
};

static const struct enumerator shutdown_names[] = {
	IS(SHUT_RD), IS(SHUT_WR), IS(SHUT_RDWR),
};

static const struct enumerator epoll_names[] = {
	IS(EPOLL_CTL_ADD), IS(EPOLL_CTL_DEL), IS(EPOLL_CTL_MOD),
};

static const struct enumerator signal_names[] = {
	IS(SIGNULL), IS(SIGHUP), IS(SIGINT), IS(SIGQUIT), IS(SIGILL), IS(SIGTRAP), IS(SIGABRT),
	IS(SIGBUS), IS(SIGFPE), IS(SIGKILL), IS(SIGUSR1), IS(SIGSEGV), IS(SIGUSR2), IS(SIGPIPE),
	IS(SIGALRM), IS(SIGTERM), IS(SIGSTKFLT), IS(SIGCHLD), IS(SIGCONT), IS(SIGSTOP), IS(SIGTSTP),
	IS(SIGTTIN), IS(SIGTTOU), IS(SIGURG), IS(SIGXCPU), IS(SIGXFSZ), IS(SIGVTALRM), IS(SIGPROF),
	IS(SIGWINCH), IS(SIGPOLL), IS(SIGPWR), IS(SIGSYS),
};

static const struct enumerator sigmask_names[] = {
	IS(SIG_BLOCK), IS(SIG_UNBLOCK), IS(SIG_SETMASK),
};

static const struct enumerator resource_names[] = {
	IS(RLIMIT_CPU), IS(RLIMIT_FSIZE), IS(RLIMIT_DATA), IS(RLIMIT_STACK), IS(RLIMIT_CORE),
	IS(RLIMIT_RSS), IS(RLIMIT_NPROC), IS(RLIMIT_NOFILE), IS(RLIMIT_MEMLOCK), IS(RLIMIT_AS),
};

static const struct enumerator prctl_names[] = {
	IS(PR_SET_PDEATHSIG), IS(PR_GET_PDEATHSIG), IS(PR_GET_DUMPABLE), IS(PR_SET_DUMPABLE),
	IS(PR_GET_KEEPCAPS), IS(PR_SET_KEEPCAPS), IS(PR_SET_NAME), IS(PR_GET_NAME),
	IS(PR_GET_SECCOMP), IS(PR_SET_SECCOMP), IS(PR_CAPBSET_READ), IS(PR_CAPBSET_DROP),
	IS(PR_SET_TIMERSLACK), IS(PR_GET_TIMERSLACK), IS(PR_SET_CHILD_SUBREAPER),
	IS(PR_GET_CHILD_SUBREAPER), IS(PR_SET_NO_NEW_PRIVS), IS(PR_GET_NO_NEW_PRIVS),
};

static const struct enumerator sysconf_names[] = {
	IS(_SC_ARG_MAX), IS(_SC_CHILD_MAX), IS(_SC_CLK_TCK), IS(_SC_OPEN_MAX), IS(_SC_PAGESIZE),
	IS(_SC_NPROCESSORS_CONF), IS(_SC_NPROCESSORS_ONLN), IS(_SC_PHYS_PAGES),
	IS(_SC_AVPHYS_PAGES),
};

static const struct enumerator clock_names[] = {
	IS(CLOCK_REALTIME), IS(CLOCK_MONOTONIC), IS(CLOCK_PROCESS_CPUTIME_ID),
	IS(CLOCK_THREAD_CPUTIME_ID), IS(CLOCK_MONOTONIC_RAW), IS(CLOCK_REALTIME_COARSE),
	IS(CLOCK_MONOTONIC_COARSE), IS(CLOCK_BOOTTIME), IS(CLOCK_TAI),
};

static const struct enumerator timer_names[] = {
	IS(ITIMER_REAL), IS(ITIMER_VIRTUAL), IS(ITIMER_PROF),
};

static const struct enumerator dlopen_names[] = {
	BIT(RTLD_NODELETE), BIT(RTLD_GLOBAL), BIT(RTLD_DEEPBIND), BIT(RTLD_NOLOAD), BIT(RTLD_NOW),
	BIT(RTLD_LAZY),
};

static const struct enumerator locale_names[] = {
	IS(LC_CTYPE), IS(LC_NUMERIC), IS(LC_TIME), IS(LC_COLLATE), IS(LC_MONETARY), IS(LC_MESSAGES),
	IS(LC_ALL),
};

static const struct enumerator lookup_names[] = {
	IS(EAI_BADFLAGS), IS(EAI_NONAME), IS(EAI_AGAIN), IS(EAI_FAIL), IS(EAI_FAMILY),
	IS(EAI_SOCKTYPE), IS(EAI_SERVICE), IS(EAI_MEMORY), IS(EAI_SYSTEM), IS(EAI_OVERFLOW),
};

static const struct enumerator errno_names[] = {
	IS(EPERM), IS(ENOENT), IS(ESRCH), IS(EINTR), IS(EIO), IS(ENXIO), IS(E2BIG), IS(ENOEXEC),
	IS(EBADF), IS(ECHILD), IS(EAGAIN), IS(ENOMEM), IS(EACCES), IS(EFAULT), IS(EBUSY),
	IS(EEXIST), IS(EXDEV), IS(ENODEV), IS(ENOTDIR), IS(EISDIR), IS(EINVAL), IS(ENFILE),
	IS(EMFILE), IS(ENOTTY), IS(ETXTBSY), IS(EFBIG), IS(ENOSPC), IS(ESPIPE), IS(EROFS),
	IS(EMLINK), IS(EPIPE), IS(EDOM), IS(ERANGE), IS(EDEADLK), IS(ENAMETOOLONG), IS(ENOLCK),
	IS(ENOSYS), IS(ENOTEMPTY), IS(ELOOP), IS(ENODATA), IS(EPROTO), IS(EOVERFLOW), IS(EILSEQ),
	IS(ENOTSOCK), IS(EMSGSIZE), IS(ENOTSUP), IS(EAFNOSUPPORT), IS(EADDRINUSE),
	IS(EADDRNOTAVAIL), IS(ENETDOWN), IS(ENETUNREACH), IS(ECONNABORTED), IS(ECONNRESET),
	IS(ENOBUFS), IS(EISCONN), IS(ENOTCONN), IS(ETIMEDOUT), IS(ECONNREFUSED), IS(EHOSTUNREACH),
	IS(EALREADY), IS(EINPROGRESS), IS(ESTALE), IS(EDQUOT), IS(ECANCELED), IS(EOWNERDEAD),
	IS(ENOTRECOVERABLE),
};

#define SET(name) { #name, { name##_names, ARRAY_SIZE(name##_names) } }

static const struct {
	const char *name;
	struct enumeration enumeration;
} sets[] = {
	SET(open), SET(descriptor), SET(at), SET(access), SET(seek), SET(fcntl), SET(flock),
	SET(fadvise), SET(buffering), SET(protection), SET(mmap), SET(mremap), SET(msync),
	SET(madvise), SET(family), SET(socket), SET(message), SET(shutdown), SET(epoll),
	SET(signal), SET(sigmask), SET(resource), SET(prctl), SET(sysconf), SET(clock), SET(timer),
	SET(dlopen), SET(locale), SET(lookup), SET(errno),
};

/* clang-format on */

struct enumeration constants_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		if (!strcmp(sets[i].name, name))
			return sets[i].enumeration;
	return (struct enumeration){ 0 };
}
