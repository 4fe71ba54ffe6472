/* Reads what the kernel knows about the process, unless a seccomp filter might forbid it. */
#include <linux/fcntl.h>
#include <sys/resource.h>

#include "mcount-compat/runtime.h"

/* The descriptor is in use for three system calls, in which another thread could notice it. */
static bool read_memory(unsigned field, __u64 *word)
{
	char text[128] = "";
	long fd = SYSTEM(openat, AT_FDCWD, "/proc/self/statm", O_RDONLY | O_CLOEXEC);
	long size = fd < 0 ? 0 : SYSTEM(read, fd, text, sizeof(text));

	if (fd >= 0)
		SYSTEM(close, fd);
	*word = 0;
	for (long i = 0; i < size; i++) {
		if (text[i] == ' ' && !field--)
			return true;
		*word = text[i] == ' ' ? 0 : *word * 10 + (text[i] - '0');
	}
	return false;
}

bool counters_read(struct value_read read, __u64 *word)
{
	struct rusage usage = { 0 };

	if (read.source == READ_CPU && machine_cpu(word))
		return true;
	if (load(&session->sandboxed))
		return false;
	*word = 0;
	if (read.source == READ_CPU)
		return !SYSTEM(getcpu, word);
	if (read.source == READ_MEMORY)
		return read_memory(read.index, word);
	if (SYSTEM(getrusage, RUSAGE_THREAD, &usage))
		return false;
	*word = read.index ? usage.ru_minflt : usage.ru_majflt;
	return true;
}
