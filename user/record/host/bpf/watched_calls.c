#include "user/record/host/bpf/watched_calls.h"

#include <sys/syscall.h>

enum watched_call watched_call_of(uint64_t number)
{
	static const uint8_t calls[] = {
#ifdef SYS_fork
		[SYS_fork] = WATCH_FORK,     [SYS_vfork] = WATCH_FORK,
#endif
		[SYS_execve] = WATCH_EXEC,   [SYS_execveat] = WATCH_EXEC,
		[SYS_clone] = WATCH_CLONE,   [SYS_clone3] = WATCH_CLONE3,
		[SYS_ptrace] = WATCH_PTRACE, [SYS_mmap] = WATCH_MMAP,
		[SYS_mremap] = WATCH_MREMAP, [SYS_madvise] = WATCH_MADVISE,
	};

	return number < ARRAY_SIZE(calls) ? calls[number] : WATCH_NONE;
}

enum watched_call watched_call_with(const struct selection *selection, uint32_t number)
{
	enum watched_call call = watched_call_of(number);

	return call >= WATCH_MMAP || !target_spec_is_given(&selection->target) ? call : WATCH_NONE;
}
