/* Each child's SIGCHLD comes while its parent is still in vfork. */
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
	for (int i = 0; i < 50; i++) {
		if (!vfork())
			_exit(0);
		wait(NULL);
	}
	return 0;
}
