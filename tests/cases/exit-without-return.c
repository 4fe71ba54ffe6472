// flags: -O2 -g
// expect: main=1 step=3 stage=1 last_words=1 quit=1
// Frames that never return: a child is killed inside two, then the parent leaves by a bare exit
// syscall.
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#define KEEP __attribute__((noipa))
static volatile int steps;
static inline __attribute__((always_inline)) void bare(long nr, long a, long b)
{
#ifdef __aarch64__
	register long x8 __asm__("x8") = nr, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1) : "memory");
#else
	__asm__ volatile("syscall" : "+a"(nr) : "D"(a), "S"(b) : "rcx", "r11", "memory");
#endif
}
KEEP void step(void)
{
	steps++;
}
KEEP void last_words(long self)
{
	bare(SYS_kill, self, SIGKILL);
	steps++;
}
KEEP void stage(long self)
{
	last_words(self);
	steps++;
}
KEEP void quit(long code)
{
	bare(SYS_exit_group, code, 0);
	steps++;
}
int main(void)
{
	int st;
	for (int i = 0; i < 3; i++)
		step();
	pid_t pid = fork();
	if (!pid) {
		stage(getpid());
		_exit(3);
	}
	if (pid < 0 || waitpid(pid, &st, 0) != pid || !WIFSIGNALED(st) || WTERMSIG(st) != SIGKILL)
		return 1;
	quit(steps != 3 || write(1, "ok\n", 3) != 3);
	return 1;
}
