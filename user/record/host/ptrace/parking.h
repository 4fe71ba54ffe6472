/*
 * The parking thread. It keeps the heartbeat that held tasks check, and moves those that have spun
 * for long into a ptrace stop. A spinning task wastes a CPU, and delays the kernel's grace periods,
 * which the main thread may be waiting for. Neither kind of wait outlives uktrace.
 */
#pragma once

#include "bpf/abi.h"
#include "user/record/host/bpf/bpf_session.h"

struct parking;

/* `program` is uktrace's child, which has yet to exec, or 0. No task is held before this call. */
int parking_start(struct bpf_session *bpf, pid_t program, struct parking **parking);

/* Whether the program will be held at that exec. */
bool parking_awaits_program(const struct parking *parking);

/* Lets every task go on, and holds none from then on. `parking` may be NULL. */
void parking_stop(struct parking *parking);
void parking_free(struct parking *parking);

/* Whether a task is still held, spinning or parked. */
bool parking_holds(struct parking *parking, struct hold_key key);

/* Lets it go on. Returns false if it had given up waiting. */
bool parking_release(struct parking *parking, struct hold_key key);

/* The same for a new process or program, whose wait has no timeout. */
void parking_release_new_task(struct parking *parking, pid_t task);

/* How many tasks uktrace ptraces at this moment. */
size_t parking_count(struct parking *parking);
