/* What the recorder needs of the processor when it deals with running code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "arch/traits.h"

/* A system call that a task in a ptrace stop has just made. */
struct system_call {
	long number;
	uint64_t arguments[6];
	long result;
	uint64_t ip; /* behind the instruction */
};

/*
 * False if the task was stopped elsewhere. With LOSES_FIRST_ARGUMENT, the caller must supply that,
 * and check `ip` against where the last call was made.
 */
bool arch_get_call(pid_t task, struct system_call *call);

/* Leaves the task as if it had made that call; or about to make it, from the same instruction. */
void arch_set_call(pid_t task, const struct system_call *call);
void arch_repeat_call(pid_t task, const struct system_call *call);

/*
 * Functions that do nothing, to measure probes on. The first instruction of each is of one
 * enum probe_class, in order; in the last it is emulated again.
 */
extern void (*const arch_probe_samples[])(void);

/* The cycle counter, the kernel's line for it as a clock source, and its vDSO's clock_gettime. */
uint64_t arch_cycles(void);
extern const char arch_cycle_source[], arch_vdso_clock[];
