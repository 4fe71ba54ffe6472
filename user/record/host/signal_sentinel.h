/*
 * A process in uktrace's group that does nothing but note which signals it gets. Without BPF, that
 * is how to tell a signal to the whole group, which the program has got too, from one to uktrace.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

struct signal_sentinel {
	pid_t pid;
	volatile __u64 *signalled; /* when each signal last came */
};

int signal_sentinel_start(struct signal_sentinel *sentinel);

/* Whether it may have got a signal that it has yet to note, as it waits for a processor. */
bool signal_sentinel_is_behind(const struct signal_sentinel *sentinel);
void signal_sentinel_stop(struct signal_sentinel *sentinel);
