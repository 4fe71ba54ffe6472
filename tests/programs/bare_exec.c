/* Runs its arguments by a system call instruction of its own. */
#include <sys/syscall.h>

int main(int argc, char **argv, char **environment)
{
	long result = SYS_execve;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(argv[1]), "S"(argv + 1), "d"(environment)
			 : "rcx", "r11", "memory");
	return (int)-result;
}
