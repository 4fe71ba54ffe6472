// flags: -O2 -g
// expect: load=2 in_parent=1 in_child=1
// The child of a vfork shares its parent's memory, but not its handlers.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
static sigjmp_buf recovery;
KEEP void in_parent(int number)
{
	siglongjmp(recovery, number);
}
KEEP void in_child(int number)
{
	_exit(number);
}
KEEP int load(const int *from)
{
	return *from;
}
int main(void)
{
	int status;

	signal(SIGSEGV, in_parent);
	if (!vfork())
		_exit(signal(SIGSEGV, in_child) == in_parent ? load(NULL) : 1);
	if (wait(&status) < 0 || WEXITSTATUS(status) != SIGSEGV)
		return 1;
	if (!sigsetjmp(recovery, 1))
		return load(NULL);
	puts("ok");
	return 0;
}
