#include "arch/process.h"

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
