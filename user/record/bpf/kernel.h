/* The BPF programs, their maps and their ring buffer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/abi.h"
#include "user/record/bpf/kernel_access.h"
#include "user/record/bpf/links.h"

struct kernel;
struct selection;

/* The handler must not drain the ring itself. */
typedef void record_handler(void *context, const struct record *record, size_t size);
typedef void request_handler(void *context, const struct parking_request *request);

/*
 * Loads the programs that the selection and its engine need. Fails with the way out if this user or
 * this kernel cannot trace.
 */
int kernel_load(record_handler *handler, void *context, const struct selection *selection,
		struct kernel **kernel);
void kernel_unload(struct kernel *kernel);

volatile struct shared_state *kernel_state(struct kernel *kernel);

/* Readable when the ring wants attention. It must also be drained from time to time. */
int kernel_ring_fd(const struct kernel *kernel);

/* Handles a batch of records, and returns whether more are waiting. */
bool kernel_drain(struct kernel *kernel);

/* Handles every record that was written before this call. */
void kernel_sync(struct kernel *kernel);

/* Has each task's losses written to the ring now, and not just before its next record. */
void kernel_report_losses(struct kernel *kernel);

/* The symbol at one of the kernel's addresses, or "". It lasts until the next call. */
const char *kernel_name_address(struct kernel *kernel, uint64_t address);

/* For attaching. With TARGET_EXECUTABLE, the target is a descriptor. */
int kernel_set_target(struct kernel *kernel, enum target_kind kind, uint64_t target);

/* Each of the target's tasks that is not traced yet becomes so, with a RECORD_ADOPT. */
void kernel_search_tasks(struct kernel *kernel);

/* A running task sends its snapshot by itself. Those of the others are taken on the second call. */
void kernel_request_snapshot(struct kernel *kernel, uint32_t task, bool wanted);
void kernel_snapshot_sleepers(struct kernel *kernel);

/* No task is held for a question that has an answer. */
void kernel_answer(struct kernel *kernel, struct question question);
void kernel_withdraw_answer(struct kernel *kernel, struct question question);

/* Where a process has code with no unknown return address, and with probes. Both may be NULL. */
void kernel_set_code(struct kernel *kernel, uint32_t process, const struct code_ranges *known,
		     const struct code_ranges *probed);
void kernel_set_operand(struct kernel *kernel, uint32_t site, const struct site_operand *operand);

void kernel_set_recipe(struct kernel *kernel, struct recipe_key key,
		       const struct site_recipe *recipe);

/* As link_create(), for the program behind every uprobe. */
int kernel_link(struct kernel *kernel, const struct link_request *request,
		struct probe_link **link);

/* Whether a task is still spinning. Ending its hold says the same, and lets it go on. */
bool kernel_holds(struct kernel *kernel, struct hold_key key);
bool kernel_end_hold(struct kernel *kernel, struct hold_key key);

/* For the parking thread, which first makes itself known. The descriptor is for polling. */
void kernel_note_heart(struct kernel *kernel);
int kernel_parking_fd(const struct kernel *kernel);
void kernel_take_parking_requests(struct kernel *kernel, request_handler *handler, void *context);
