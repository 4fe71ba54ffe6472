/* Preloaded into uktrace: it takes longer to seize a task than a tracepoint waits for that. */
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SEIZE 0x4206

long ptrace(int request, ...)
{
	va_list list;
	long task, address, data;

	va_start(list, request);
	task = va_arg(list, int);
	address = va_arg(list, long);
	data = va_arg(list, long);
	va_end(list);
	for (int i = 0; request == SEIZE && !data && i < 28; i++)
		usleep(10000);
	return syscall(SYS_ptrace, request, task, address, data);
}
