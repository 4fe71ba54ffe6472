/* Whether this process may use BPF on this kernel, and if not, why. */
#pragma once

#include <stdbool.h>

/* For messages. Without the first two, the kernel does not say whether it wants the third. */
#define UPROBE_CAPABILITIES "CAP_BPF and CAP_PERFMON (before Linux 6.10, often CAP_SYS_ADMIN)"

/* Whether the process has the capabilities for BPF. They may still be of no use to it. */
bool kernel_is_privileged(void);

/* Tries what takes no time: the capabilities, bpf() itself, and BTF. Fails with the way out. */
int kernel_check_bpf(void);

/* As kernel_check_bpf(), but also repeats the failure that was noted below. */
int kernel_check_uprobes(void);

/* To be called when the programs for uprobes could not be used, while failure() says why. */
void kernel_note_uprobe_failure(int status);

/* Why a uprobe could not be attached, for a negative errno from link_create(). */
const char *kernel_explain_link_failure(int status);
