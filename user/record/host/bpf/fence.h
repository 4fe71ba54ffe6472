/*
 * The BPF programs that stop a seized process without waking its sleepers. PTRACE_INTERRUPT would
 * make some blocking calls return early. While the fence is up, a thread stops as it leaves a
 * system call, or when an interrupt finds it in its own code.
 */
#pragma once

#include <sched.h>

#include "bpf/fence/abi.h"
#include "user/base/vec.h"

struct fence;

typedef VEC(struct fenced_thread) fenced_thread_vec;

int fence_load(struct fence **fence);
void fence_free(struct fence *fence);

/* Between these two, every system call on the host passes a tracepoint. Both take milliseconds. */
int fence_attach(struct fence *fence);
void fence_detach(struct fence *fence);

/* The tracer's thread calls this first. The fence is down until the state's `height` is set. */
int fence_aim(struct fence *fence, pid_t process, uint64_t harmless_signals);
volatile struct fence_state *fence_state(struct fence *fence);

/* Replaces the list by the process's threads that may still run its code. */
int fence_list(struct fence *fence, fenced_thread_vec *threads);

/* Stops the seized thread that runs its own code on a processor, if any does. */
void fence_interrupt(struct fence *fence, int cpu);
