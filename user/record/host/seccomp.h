/*
 * A seccomp filter that uktrace has inherited may kill it for a system call instead of failing the
 * call, as systemd's do by default. So under a filter, a child makes these calls first.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

bool seccomp_kills_for_bpf(void);

/* As perf_event_open(), with close-on-exec. Returns a negative errno; -EPERM if it would kill. */
int seccomp_perf_event_open(struct perf_event_attr *attributes, pid_t task, int cpu);
