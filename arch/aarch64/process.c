#include "arch/process.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/aarch64/encoding.h"

#define CALL_NUMBER 8
#define CALL_ARGUMENTS 6

/* A 32-bit task has fewer. */
static bool transfer(int request, pid_t task, struct user_regs_struct *registers)
{
	struct iovec room = { registers, sizeof(*registers) };

	return !ptrace(request, task, NT_PRSTATUS, &room) && room.iov_len == sizeof(*registers);
}

bool arch_get_call(pid_t task, struct system_call *call)
{
	struct user_regs_struct r;

	if (!transfer(PTRACE_GETREGSET, task, &r))
		return false;
	*call = (struct system_call){ (int)r.regs[CALL_NUMBER], .result = (long)r.regs[0], r.pc };
	for (int i = 1; i < CALL_ARGUMENTS; i++)
		call->arguments[i] = r.regs[i];
	return true;
}

void arch_set_call(pid_t task, const struct system_call *call)
{
	struct user_regs_struct r;

	if (!transfer(PTRACE_GETREGSET, task, &r))
		return;
	r.regs[CALL_NUMBER] = call->number;
	r.regs[0] = call->result;
	for (int i = 1; i < CALL_ARGUMENTS; i++)
		r.regs[i] = call->arguments[i];
	r.pc = call->ip;
	transfer(PTRACE_SETREGSET, task, &r);
}

void arch_repeat_call(pid_t task, const struct system_call *call)
{
	struct system_call ahead = *call;

	ahead.result = (long)call->arguments[0];
	ahead.ip -= WIDTH;
	arch_set_call(task, &ahead);
}

void sample_emulated(void), sample_nop(void), sample_stepped(void), sample_returning(void);

/* They are called through pointers, but a probe's breakpoint serves as a landing mark. */
asm(".pushsection .text\n"
    ".p2align 2\n"
    "sample_emulated:  adr x16, .; ret\n"
    "sample_nop:       nop; ret\n"
    "sample_stepped:   mov x16, xzr; ret\n"
    "sample_returning: adr x16, .; ret\n"
    ".globl sample_emulated, sample_nop, sample_stepped, sample_returning\n"
    ".popsection");

void (*const arch_probe_samples[])(void) = { sample_emulated, sample_nop, sample_stepped,
					     sample_returning };

const char arch_cycle_source[] = "arch_sys_counter\n", arch_vdso_clock[] = "__kernel_clock_gettime";

uint64_t arch_cycles(void)
{
	uint64_t count;

	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(count));
	return count;
}
