/*
 * Stops uktrace, and fills the ring so that the record of a new thread is lost. That thread is then
 * held at the loader, behind all the records that uktrace has yet to read.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *load_libraries(void *unused)
{
	kill(getppid(), SIGCONT);
	for (int i = 0; i < 300; i++) {
		dlclose(dlopen("libm.so.6", RTLD_NOW));
		usleep(1000);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	kill(getppid(), SIGSTOP);
	usleep(400000);
	for (int i = 0; i < 1000000; i++)
		prctl(PR_SET_NAME, "renamed");
	pthread_create(&thread, NULL, load_libraries, NULL);
	pthread_join(thread, NULL);
	puts("ok");
	return 0;
}
