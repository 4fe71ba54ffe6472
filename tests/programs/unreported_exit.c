/* After a line of input, fills the perf ring so that a thread's exit is lost. Then it waits. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *rename_often(void *unused)
{
	dprintf(1, "%ld\n", syscall(SYS_gettid));
	getchar();
	for (int i = 0; i < 200000; i++)
		prctl(PR_SET_NAME, "renamed");
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, rename_often, NULL);
	pthread_join(thread, NULL);
	dprintf(1, "joined\n");
	getchar();
	return 0;
}
