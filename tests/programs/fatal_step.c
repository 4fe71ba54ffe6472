/* Is preloaded into uktrace, and kills it right after its FATAL_STEP-th change to another process.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include <linux/ptrace.h>

long ptrace(int request, pid_t task, void *address, void *data);

static long count_step(long result)
{
	static int steps;

	if (++steps == atoi(getenv("FATAL_STEP")))
		kill(getpid(), SIGKILL);
	return result;
}

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

long ptrace(int request, pid_t task, void *address, void *data)
{
	long result = REAL(ptrace)(request, task, address, data);
	int only_reads = request == PTRACE_GETREGSET || request == PTRACE_GETSIGINFO;

	return only_reads ? result : count_step(result);
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	return count_step(REAL(pwrite)(fd, bytes, size, offset));
}

ssize_t process_vm_writev(pid_t task, const struct iovec *own, unsigned long own_count,
			  const struct iovec *other, unsigned long other_count, unsigned long flags)
{
	return count_step(REAL(process_vm_writev)(task, own, own_count, other, other_count, flags));
}
