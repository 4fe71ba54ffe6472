/*
 * wary exec|die: prints its process id. It runs /bin/true as soon as it is being ptraced, or has a
 * child kill it as soon as it has more mappings.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char text[1 << 16];

static size_t read_own(pid_t process, const char *name)
{
	char path[64];
	size_t size = 0;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/%s", process, name);
	fd = open(path, O_RDONLY);
	for (ssize_t more; (more = read(fd, text + size, sizeof(text) - 1 - size)) > 0;)
		size += more;
	close(fd);
	text[size] = 0;
	return size;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
}

static void *exec_when_traced(void *unused)
{
	while (read_own(getpid(), "status") && strstr(text, "TracerPid:\t0"))
		;
	execl("/bin/true", "true", NULL);
	return NULL;
}

static void kill_when_grown(pid_t process)
{
	size_t size = read_own(process, "maps");

	dprintf(1, "%d\n", process);
	while (read_own(process, "maps") == size)
		;
	kill(process, SIGKILL);
	_exit(0);
}

int main(int argc, char **argv)
{
	int execs = !strcmp(argv[1], "exec");
	pthread_t thread;

	for (int i = 0; i < (execs ? 200 : 1); i++)
		pthread_create(&thread, NULL, idle, NULL);
	if (execs) {
		pthread_create(&thread, NULL, exec_when_traced, NULL);
		dprintf(1, "%d\n", getpid());
	} else if (!fork()) {
		kill_when_grown(getppid());
	}
	for (;;)
		usleep(100);
}
