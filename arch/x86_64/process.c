#include "arch/process.h"

#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#define SYSCALL_LENGTH 2
#define USER_CODE_64 0x33

bool arch_get_call(pid_t task, struct system_call *call)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, task, NULL, &r) || (long)r.orig_rax < 0 || r.cs != USER_CODE_64)
		return false;
	*call = (struct system_call){
		(long)r.orig_rax, { r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9 }, (long)r.rax, r.rip
	};
	return true;
}

void arch_set_call(pid_t task, const struct system_call *call)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, task, NULL, &r))
		return;
	r.orig_rax = call->number;
	r.rax = call->result;
	r.rip = call->ip;
	r.rdi = call->arguments[0];
	r.rsi = call->arguments[1];
	r.rdx = call->arguments[2];
	r.r10 = call->arguments[3];
	r.r8 = call->arguments[4];
	r.r9 = call->arguments[5];
	ptrace(PTRACE_SETREGS, task, NULL, &r);
}

void arch_repeat_call(pid_t task, const struct system_call *call)
{
	struct system_call ahead = *call;

	ahead.result = call->number;
	ahead.number = -1;
	ahead.ip -= SYSCALL_LENGTH;
	arch_set_call(task, &ahead);
}

void sample_emulated(void), sample_wide_nop(void), sample_stepped(void), sample_returning(void);

asm(".pushsection .text\n"
    "sample_emulated:  push %rbx; pop %rbx; ret\n"
    "sample_wide_nop:  nopl 0(%rax); ret\n"
    "sample_stepped:   xor %eax, %eax; ret\n"
    "sample_returning: push %rbx; pop %rbx; ret\n"
    ".globl sample_emulated, sample_wide_nop, sample_stepped, sample_returning\n"
    ".popsection");

void (*const arch_probe_samples[])(void) = { sample_emulated, sample_wide_nop, sample_stepped,
					     sample_returning };

const char arch_cycle_source[] = "tsc\n", arch_vdso_clock[] = "__vdso_clock_gettime";

uint64_t arch_cycles(void)
{
	return __builtin_ia32_rdtsc();
}
