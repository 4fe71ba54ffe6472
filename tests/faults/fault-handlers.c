// flags: -O2 -g -falign-functions=1
// expect: load=5 quotient=2 illegal=1 tabled=2 dispatch=2 skip=4 allow=2
// Handlers that know a fault by its address, and then skip the instruction, try it again, resume
// at a label that only a table of distances names, or make the interrupted code call a function.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))
#define FUNCTION(name, code)                                                               \
	__asm__(".text\n.type " #name ",@function\n" #name ":\n.cfi_startproc\n" code "\n" \
		".cfi_endproc\n.size " #name ",.-" #name)
#define REGISTER(context, name) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_##name])

FUNCTION(load, "xor %eax, %eax; mov (%rdi), %eax; add $1, %eax; ret");
FUNCTION(quotient, "mov %edi, %eax; cltd; idiv %esi; add $1, %eax; ret");
FUNCTION(illegal, "xor %eax, %eax; getsec; add $1, %eax; ret");
FUNCTION(tabled, "mov $-1, %rax; mov $0, %ecx; 1: mov (%rdi), %eax; add $1, %eax; 2: ret\n"
		 ".pushsection .rodata; fixup: .long 1b - ., 2b - .; .popsection");
FUNCTION(dispatch, "push %rax; xor %eax, %eax; call *(%rdi); pop %rcx; ret");
FUNCTION(detour, "mov $40, %eax; ret");

int load(void *), quotient(void *), illegal(void *), tabled(void *), dispatch(void *), detour(void);
extern const int fixup[2];

static int (*volatile run[])(void *) = { load, illegal, tabled, dispatch };
static int (*volatile divide)(int, int) = (void *)quotient;
static volatile greg_t start, offset;
static int *page;

static void check(int signal, const siginfo_t *info, void *context)
{
	CHECK(REGISTER(context, RIP) == start + offset);
	CHECK((signal != SIGFPE && signal != SIGILL) || (greg_t)info->si_addr == start + offset);
}

KEEP void skip(int signal, siginfo_t *info, void *context)
{
	check(signal, info, context);
	REGISTER(context, RAX) = 6;
	REGISTER(context, RIP) += 2;
}

/* It ends in a tail call. */
KEEP void allow(int signal, siginfo_t *info, void *context)
{
	check(signal, info, context);
	mprotect(page, 1, PROT_READ);
}

static void look_up(int signal, siginfo_t *info, void *context)
{
	CHECK(REGISTER(context, RIP) == (greg_t)&fixup[0] + fixup[0]);
	REGISTER(context, RIP) = (greg_t)&fixup[1] + fixup[1];
}

static void call_detour(int signal, siginfo_t *info, void *context)
{
	check(signal, info, context);
	REGISTER(context, RSP) -= sizeof(greg_t);
	*(greg_t *)REGISTER(context, RSP) = REGISTER(context, RIP) + 2;
	REGISTER(context, RIP) = (greg_t)detour;
}

static void skip_by_setcontext(int signal, siginfo_t *info, void *context)
{
	check(signal, info, context);
	REGISTER(context, RIP) += 2;
	setcontext(context);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *), void *function, int at)
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO }, read_back;

	start = (greg_t)function;
	offset = at;
	CHECK(!sigaction(signal, &action, NULL) && !sigaction(signal, NULL, &read_back));
	CHECK(read_back.sa_sigaction == handler);
}

static void set_by_system_call(void)
{
	void *action[4], *old[4];

	handle(SIGSEGV, look_up, load, 2);
	CHECK(!syscall(SYS_rt_sigaction, SIGSEGV, NULL, action, 8L) && action[0] == look_up);
	action[0] = allow;
	CHECK(!syscall(SYS_rt_sigaction, SIGSEGV, action, old, 8L) && old[0] == look_up);
	CHECK(syscall(SYS_rt_sigaction, SIGSEGV, 8L, NULL, 8L) == -1);
	mprotect(page, 1, PROT_NONE);
	CHECK(run[0](page) == 1);
	CHECK(signal(SIGSEGV, SIG_DFL) == (void *)allow);
}

static void resume_without_returning(void)
{
	handle(SIGSEGV, call_detour, load, 2);
	CHECK(run[0](NULL) == 41);
	handle(SIGSEGV, skip_by_setcontext, load, 2);
	CHECK(run[0](NULL) == 1);
}

static int seven(void)
{
	return 7;
}

int main(int argc, char **argv)
{
	int five = 5, (*pointer)(void) = seven;
	void *past_end = mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	handle(SIGSEGV, allow, load, 2);
	CHECK(run[0](page) == 1 && run[0](&five) == 6);
	handle(SIGBUS, skip, load, 2);
	CHECK(run[0](past_end) == 7 && run[0](&five) == 6);
	handle(SIGFPE, skip, quotient, 3);
	CHECK(divide(8, 0) == 7 && divide(8, 2) == 5);
	handle(SIGILL, skip, illegal, 2);
	CHECK(run[1](NULL) == 7);
	handle(SIGSEGV, look_up, tabled, 0);
	CHECK(run[2](NULL) == -1 && run[2](&five) == 6);
	handle(SIGSEGV, skip, dispatch, 3);
	CHECK(run[3](NULL) == 6 && run[3](&pointer) == 7);
	if (argc > 1)
		resume_without_returning();
	set_by_system_call();
	puts("ok");
	return 0;
}
