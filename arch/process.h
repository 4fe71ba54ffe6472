/* What the recorder needs of the processor when it deals with running code. */
#pragma once

#include <stdint.h>

#include "arch/traits.h"

/*
 * Functions that do nothing, to measure probes on. The first instruction of each is of one
 * enum probe_class, in order; in the last it is emulated again.
 */
extern void (*const arch_probe_samples[])(void);

/* The cycle counter, the kernel's line for it as a clock source, and its vDSO's clock_gettime. */
uint64_t arch_cycles(void);
extern const char arch_cycle_source[], arch_vdso_clock[];
