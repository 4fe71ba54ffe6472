/* The handler reads the instruction that has faulted, to learn its length. */
#define _GNU_SOURCE
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

__asm__(".text\n.type load,@function\nload:\n.cfi_startproc\n"
	"mov (%rdi), %eax\nret\n.cfi_endproc\n.size load,.-load\n");
int load(const int *place);

static void skip(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	if (*(const unsigned char *)registers[REG_RIP] != 0x8b)
		_exit(1);
	registers[REG_RIP] += 2;
	registers[REG_RAX] = -1;
}

int main(void)
{
	int (*volatile pointer)(const int *) = load;
	int one = 1;

	sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = skip, .sa_flags = SA_SIGINFO },
		  NULL);
	return pointer(&one) + pointer(NULL);
}
