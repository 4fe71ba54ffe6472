#include "arch/process.h"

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
