#include "user/plan/values/prototypes.h"

#include "user/base/text.h"
#include "user/plan/values/constants.h"

static const struct {
	const char *word;
	struct parameter parameter;
} types[] = {
	{ "int", { 'd', .size = sizeof(int) } },
	{ "long", { 'd', .size = sizeof(long) } },
	{ "short", { 'u', .size = sizeof(short) } },
	{ "uint", { 'u', .size = sizeof(int) } },
	{ "size", { 'u', .size = sizeof(size_t) } },
	{ "hex", { 'x', .size = sizeof(long) } },
	{ "mode", { 'o', .size = sizeof(int) } },
	{ "char", { 'c', .size = sizeof(char) } },
	{ "char_or_eof", { 'c', .size = sizeof(int) } },
	{ "ptr", { 'p', .size = sizeof(void *) } },
	{ "str", { 's', .size = sizeof(char *) } },
	{ "float", { 'f', .size = sizeof(float) } },
	{ "double", { 'f', .size = sizeof(double) } },
	{ "long_double", { 'f', .size = sizeof(long double) } },
};

const char *const prototype_lines[] = {
	/* Memory */
	"malloc valloc pvalloc: size = ptr",
	"calloc aligned_alloc memalign: size size = ptr",
	"realloc: ptr size = ptr",
	"reallocarray: ptr size size = ptr",
	"posix_memalign: ptr size size = errno",
	"malloc_usable_size: ptr = size",
	"free: ptr",
	"_Znwm _Znam _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t: size = ptr",
	"_ZnwmSt11align_val_t _ZnamSt11align_val_t: size size = ptr",
	"_ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZdlPvRKSt9nothrow_t _ZdaPvRKSt9nothrow_t: ptr",
	"_ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t: ptr",
	"mmap mmap64: ptr size protection mmap int long = ptr",
	"mremap: ptr size size mremap = ptr",
	"munmap mlock munlock: ptr size = int",
	"mprotect: ptr size protection = int",
	"madvise: ptr size madvise = int",
	"msync: ptr size msync = int",
	"brk: ptr = int",
	"sbrk: long = ptr",
	"memcpy memmove __memcpy_chk __memmove_chk: ptr ptr size",
	"mempcpy: ptr ptr size = ptr",
	"memset __memset_chk: ptr int size",
	"bzero explicit_bzero: ptr size",
	"memcmp bcmp: ptr ptr size = int",
	"memchr memrchr: ptr int size = ptr",
	"memmem: ptr size ptr size = ptr",

	/* Strings */
	"strlen: str = size",
	"strnlen: str size = size",
	"strcpy __strcpy_chk: ptr str",
	"strncpy __strncpy_chk: ptr str size",
	"stpcpy __stpcpy_chk: ptr str = ptr",
	"strcat __strcat_chk strstr strcasestr strpbrk strtok: str str = str",
	"strncat __strncat_chk: str str size = str",
	"strcmp strcasecmp strcoll strverscmp: str str = int",
	"strncmp strncasecmp: str str size = int",
	"strchr strrchr strchrnul index rindex: str char = str",
	"strspn strcspn: str str = size",
	"strdup __strdup basename __xpg_basename dirname gettext: str = str",
	"strndup __strndup: str size = str",
	"strtok_r: str str ptr = str",
	"strsep: ptr str = str",
	"strerror: errno = str",
	"strsignal: signal = str",
	"toupper tolower: char_or_eof = char_or_eof",
	"atoi: str = int",
	"atol atoll: str = long",
	"atof: str = double",
	"strtol strtoll strtoimax __isoc23_strtol __isoc23_strtoll: str ptr int = long",
	"strtoul strtoull strtoumax __isoc23_strtoul __isoc23_strtoull: str ptr int = size",
	"strtof: str ptr = float",
	"strtod: str ptr = double",
	"strtold: str ptr = long_double",
	"fnmatch: str str int = int",
	"regcomp: ptr str int = int",
	"regexec: ptr str size ptr int = int",
	"setlocale: locale str = str",
	"textdomain: str = str",
	"bindtextdomain dgettext: str str = str",
	"dcgettext: str str locale = str",

	/* Streams */
	"printf vprintf scanf __isoc99_scanf __isoc23_scanf puts: str = int",
	"fprintf vfprintf sprintf vsprintf asprintf vasprintf: ptr str = int",
	"fscanf __isoc99_fscanf __isoc23_fscanf: ptr str = int",
	"sscanf __isoc99_sscanf __isoc23_sscanf: str str = int",
	"dprintf vdprintf __printf_chk __vprintf_chk: int str = int",
	"snprintf vsnprintf: ptr size str = int",
	"__fprintf_chk __vfprintf_chk __asprintf_chk __vasprintf_chk: ptr int str = int",
	"__sprintf_chk __vsprintf_chk: ptr int long str = int",
	"__snprintf_chk __vsnprintf_chk: ptr size int long str = int",
	"perror: str",
	"syslog: int str",
	"fopen fopen64 popen: str str = ptr",
	"fdopen: int str = ptr",
	"freopen freopen64: str str ptr = ptr",
	"fmemopen: ptr size str = ptr",
	"tmpfile tmpfile64: = ptr",
	"fclose pclose fflush fflush_unlocked fileno feof ferror: ptr = int",
	"rewind clearerr flockfile funlockfile: ptr",
	"fread fwrite fread_unlocked fwrite_unlocked: ptr size size ptr = size",
	"fputs fputs_unlocked: str ptr = int",
	"fputc putc _IO_putc fputc_unlocked putc_unlocked ungetc: char ptr = int",
	"putchar putchar_unlocked: char = int",
	"fgetc getc _IO_getc getc_unlocked: ptr = char_or_eof",
	"getchar: = char_or_eof",
	"fgets fgets_unlocked: ptr int ptr = str",
	"getline: ptr ptr ptr = long",
	"getdelim __getdelim: ptr ptr char ptr = long",
	"fseek fseeko fseeko64: ptr long int = int",
	"ftell ftello ftello64: ptr = long",
	"setvbuf: ptr ptr buffering size = int",

	/* Files */
	"open open64 __open_2 __open64_2 shm_open: str open = int",
	"openat openat64 __openat_2: int str open = int",
	"creat creat64 chmod mkfifo: str mode = int",
	"close dup fsync fdatasync fchdir isatty: int = int",
	"dup2 listen: int int = int",
	"dup3: int int descriptor = int",
	"pipe: ptr = int",
	"pipe2: ptr descriptor = int",
	"read write __read_chk getdents64: int ptr size = long",
	"pread pread64 pwrite pwrite64: int ptr size long = long",
	"readv writev: int ptr int = long",
	"sendfile sendfile64: int int ptr size = long",
	"lseek lseek64: int long seek = long",
	"fcntl fcntl64: int fcntl = int",
	"ioctl: int size hex = int",
	"flock: int flock = int",
	"stat stat64 lstat lstat64 statfs statfs64 statvfs statvfs64 utime utimes: str ptr = int",
	"fstat fstat64 fstatfs fstatfs64 fstatvfs fstatvfs64 tcgetattr: int ptr = int",
	"fstatat fstatat64 utimensat: int str ptr at = int",
	"access euidaccess: str access = int",
	"faccessat: int str access int = int",
	"fchmod: int mode = int",
	"umask: mode = mode",
	"chown lchown: str int int = int",
	"fchown: int int int = int",
	"truncate truncate64: str long = int",
	"ftruncate ftruncate64: int long = int",
	"posix_fallocate posix_fallocate64: int long long = errno",
	"posix_fadvise posix_fadvise64: int long long fadvise = errno",
	"mkdir rmdir unlink remove chdir chroot shm_unlink mkstemp mkstemp64: str = int",
	"mkdirat: int str mode = int",
	"unlinkat: int str int = int",
	"rename link symlink: str str = int",
	"renameat: int str int str = int",
	"readlink: str ptr size = long",
	"readlinkat: int str ptr size = long",
	"realpath: str ptr = str",
	"mkdtemp: str = str",
	"getcwd: ptr size = str",
	"memfd_create: str uint = int",
	"opendir: str = ptr",
	"fdopendir: int = ptr",
	"readdir readdir64: ptr = ptr",
	"closedir dirfd: ptr = int",

	/* Sockets and waiting */
	"socket: family socket int = int",
	"socketpair: family socket int ptr = int",
	"bind connect: int ptr int = int",
	"accept getsockname getpeername: int ptr ptr = int",
	"accept4: int ptr ptr socket = int",
	"shutdown: int shutdown = int",
	"send recv: int ptr size message = long",
	"sendto: int ptr size message ptr int = long",
	"recvfrom: int ptr size message ptr ptr = long",
	"sendmsg recvmsg: int ptr message = long",
	"setsockopt: int int int ptr int = int",
	"getsockopt: int int int ptr ptr = int",
	"getaddrinfo: str str ptr ptr = lookup",
	"freeaddrinfo: ptr",
	"gai_strerror: lookup = str",
	"gethostbyname getpwnam getgrnam: str = ptr",
	"gethostname: ptr size = int",
	"inet_pton: family str ptr = int",
	"inet_ntop: family ptr ptr int = str",
	"htons ntohs: short = short",
	"htonl ntohl: uint = uint",
	"poll: ptr size int = int",
	"ppoll: ptr size ptr ptr = int",
	"select: int ptr ptr ptr ptr = int",
	"pselect: int ptr ptr ptr ptr ptr = int",
	"epoll_create: int = int",
	"epoll_create1 inotify_init1: descriptor = int",
	"epoll_ctl: int epoll int ptr = int",
	"epoll_wait: int ptr int int = int",
	"epoll_pwait: int ptr int int ptr = int",
	"eventfd: uint int = int",

	/* Processes */
	"fork vfork getpid getppid gettid getuid geteuid getgid getegid setsid: = int",
	"setuid seteuid setgid setegid getpgid nice: int = int",
	"setpgid daemon: int int = int",
	"execl execlp execle: str str = int",
	"execv execvp: str ptr = int",
	"execve execvpe: str ptr ptr = int",
	"posix_spawn posix_spawnp: ptr str ptr ptr ptr ptr = errno",
	"system unsetenv putenv: str = int",
	"exit _exit _Exit quick_exit: int",
	"wait uname sysinfo: ptr = int",
	"waitpid: int ptr int = int",
	"wait4: int ptr int ptr = int",
	"getenv secure_getenv: str = str",
	"setenv: str str int = int",
	"getopt getopt_long getopt_long_only: int ptr str = int",
	"getpwuid getgrgid: int = ptr",
	"getrlimit getrlimit64 setrlimit setrlimit64: resource ptr = int",
	"getrusage: int ptr = int",
	"sysconf: sysconf = long",
	"getpagesize sched_yield sched_getcpu pause: = int",
	"sched_getaffinity sched_setaffinity: int size ptr = int",
	"prctl: prctl size size size size = int",
	"syscall: long = long",
	"__assert_fail: str str uint str",

	/* Signals */
	"signal __sysv_signal sigset: signal ptr = ptr",
	"sigaction: signal ptr ptr = int",
	"raise: signal = int",
	"kill killpg: int signal = int",
	"sigemptyset sigfillset sigpending sigsuspend: ptr = int",
	"sigaddset sigdelset sigismember: ptr signal = int",
	"sigprocmask: sigmask ptr ptr = int",
	"pthread_sigmask: sigmask ptr ptr = errno",
	"sigwait: ptr ptr = errno",
	"sigaltstack: ptr ptr = int",
	"pthread_kill: hex signal = errno",

	/* Threads */
	"pthread_create: ptr ptr ptr ptr = errno",
	"pthread_join: hex ptr = errno",
	"pthread_detach pthread_cancel: hex = errno",
	"pthread_exit: ptr",
	"pthread_self: = hex",
	"pthread_setname_np: hex str = errno",
	"pthread_once pthread_key_create pthread_mutex_init pthread_mutex_timedlock: ptr ptr = errno",
	"pthread_cond_init pthread_cond_wait pthread_rwlock_init: ptr ptr = errno",
	"pthread_cond_timedwait: ptr ptr ptr = errno",
	"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock: ptr = errno",
	"pthread_cond_signal pthread_cond_broadcast: ptr = errno",
	"pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_unlock: ptr = errno",
	"pthread_rwlock_tryrdlock pthread_rwlock_trywrlock: ptr = errno",
	"pthread_spin_lock pthread_spin_trylock pthread_spin_unlock: ptr = errno",
	"pthread_mutex_destroy pthread_cond_destroy pthread_rwlock_destroy: ptr = errno",
	"pthread_attr_init pthread_attr_destroy pthread_mutexattr_init: ptr = errno",
	"pthread_attr_setstacksize: ptr size = errno",
	"pthread_attr_setdetachstate pthread_mutexattr_settype pthread_spin_init: ptr int = errno",
	"pthread_barrier_init: ptr ptr uint = errno",
	"pthread_barrier_wait sem_wait sem_trywait sem_post sem_destroy: ptr = int",
	"sem_init: ptr int uint = int",
	"sem_timedwait: ptr ptr = int",
	"pthread_key_delete: uint = errno",
	"pthread_getspecific: uint = ptr",
	"pthread_setspecific: uint ptr = errno",

	/* Time */
	"time mktime timegm: ptr = long",
	"clock random: = long",
	"gettimeofday nanosleep: ptr ptr = int",
	"clock_gettime clock_getres clock_settime: clock ptr = int",
	"clock_nanosleep: clock int ptr ptr = errno",
	"sleep alarm: uint = uint",
	"usleep: uint = int",
	"localtime gmtime: ptr = ptr",
	"localtime_r gmtime_r: ptr ptr = ptr",
	"ctime asctime: ptr = str",
	"strftime: ptr size str ptr = size",
	"setitimer: timer ptr ptr = int",

	/* Libraries */
	"dlopen: str dlopen = ptr",
	"dlmopen: long str dlopen = ptr",
	"dlsym: ptr str = ptr",
	"dlvsym: ptr str str = ptr",
	"dlclose: ptr = int",
	"dlerror: = str",
	"dladdr dl_iterate_phdr: ptr ptr = int",

	/* Numbers */
	"qsort: ptr size size ptr",
	"qsort_r: ptr size size ptr ptr",
	"bsearch: ptr ptr size size ptr = ptr",
	"abs: int = int",
	"labs llabs: long = long",
	"rand: = int",
	"srand srandom: uint",
	"getrandom: ptr size uint = long",
	"sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf tgamma lgamma: double = double",
	"sin cos tan asin acos atan sinh cosh tanh: double = double",
	"fabs floor ceil round trunc rint nearbyint: double = double",
	"pow atan2 fmod hypot fmin fmax remainder: double double = double",
	"ldexp scalbn: double int = double",
	"frexp modf: double ptr = double",
	"lround llround lrint: double = long",
	"sqrtf expf logf log2f log10f sinf cosf tanf tanhf floorf ceilf roundf: float = float",
	"powf atan2f fmodf hypotf: float float = float",
	"sqrtl expl logl sinl cosl floorl ceill: long_double = long_double",
	"powl fmodl: long_double long_double = long_double",
	NULL,
};

static struct parameter parse_type(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strcmp(types[i].word, word))
			return types[i].parameter;
	return (struct parameter){ 'e', .size = sizeof(int), .enumeration = constants_find(word) };
}

static struct place allocate_place(struct allocation *allocation, const struct parameter *parameter)
{
	struct shape shape = { parameter->size, parameter->size };
	enum scalar_kind kind = parameter->size > sizeof(double) ? SCALAR_EXTENDED : SCALAR_REAL;

	arch_shape_add(&shape, 0, shape.size, parameter->format == 'f' ? kind : SCALAR_INTEGER);
	return arch_allocate(allocation, &shape);
}

static void parse_types(const char *list, struct signature *signature)
{
	char *copy = text_copy(list), *rest = NULL;
	struct allocation allocation = { 0 };
	struct parameter *result = &signature->result;
	const char *word = strtok_r(copy, " ", &rest);

	for (; word && *word != '='; word = strtok_r(NULL, " ", &rest)) {
		struct parameter parameter = parse_type(word);

		parameter.place = allocate_place(&allocation, &parameter);
		vec_push(&signature->parameters, parameter);
	}
	if (word) {
		*result = parse_type(rest);
		result->place = arch_result_place(result->format == 'f', result->size);
	}
	free(copy);
}

static bool declares(const char *line, const char *symbol)
{
	for (size_t length, wanted = strlen(symbol);; line += length + 1) {
		length = strcspn(line, " :");
		if (length == wanted && !memcmp(line, symbol, length))
			return true;
		if (line[length] != ' ')
			return false;
	}
}

bool prototypes_find(const char *symbol, struct signature *signature)
{
	for (const char *const *line = prototype_lines; *line; line++) {
		if (declares(*line, symbol)) {
			parse_types(strchr(*line, ':') + 1, signature);
			return true;
		}
	}
	return false;
}
