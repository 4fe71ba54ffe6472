/* The BPF programs, their maps and their ring buffer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/abi.h"
#include "user/record/host/bpf/links.h"

struct bpf_session;
struct selection;

/* The handler must not drain the ring itself. */
typedef void record_handler(void *context, const struct record *record, size_t size);
typedef void request_handler(void *context, const struct parking_request *request);

/*
 * Loads the programs that the selection needs, and if asked those that serve uprobes. Fails with
 * the way out if this user or this kernel cannot trace.
 */
int bpf_session_load(record_handler *handler, void *context, const struct selection *selection,
		     bool with_uprobes, struct bpf_session **bpf);
bool bpf_session_has_uprobes(const struct bpf_session *bpf);
void bpf_session_unload(struct bpf_session *bpf);

volatile struct shared_state *bpf_session_state(struct bpf_session *bpf);

/* Readable when the ring buffer is filling up. It must also be drained from time to time. */
int bpf_session_ring_fd(const struct bpf_session *bpf);

/* Handles a batch of records, and returns whether more are waiting. */
bool bpf_session_drain(struct bpf_session *bpf);

/* Handles every record that was written before this call. */
void bpf_session_sync(struct bpf_session *bpf);

/* Has each task's losses written to the ring now, and not just before its next record. */
void bpf_session_report_losses(struct bpf_session *bpf);

/* Has a task's wait reported now, if it has lasted so long. With 0, also a running one's totals. */
void bpf_session_sweep_wait(struct bpf_session *bpf, uint32_t task, uint64_t least);

/* The symbol at one of the kernel's addresses, or "". It lasts until the next call. */
const char *bpf_session_name_address(struct bpf_session *bpf, uint64_t address);

/* For attaching. With TARGET_EXECUTABLE, the target is a descriptor. */
int bpf_session_set_target(struct bpf_session *bpf, enum target_kind kind, uint64_t target);

/* With TARGET_PROCESS, the target is the processes that this has been given. */
void bpf_session_add_process(struct bpf_session *bpf, uint32_t process);

/* Starts tracing each of the target's tasks that is not traced yet, with a RECORD_ADOPT. */
void bpf_session_search_tasks(struct bpf_session *bpf);

/* A running task sends its snapshot by itself. Those of the others are taken on the second call. */
void bpf_session_request_snapshot(struct bpf_session *bpf, uint32_t task, bool wanted);
void bpf_session_snapshot_sleepers(struct bpf_session *bpf);

/* For attaching. Starts taking samples, or changes their rate. The errno is not described. */
int bpf_session_set_sample_period(struct bpf_session *bpf, uint64_t period);

/* False unless the task is in a reported sleep whose user stack has not been sent. */
bool bpf_session_describe_sleeper(struct bpf_session *bpf, uint32_t task, struct sleeper *sleeper);

/* Tasks are no longer held at a return address, until that answer is withdrawn. */
void bpf_session_answer(struct bpf_session *bpf, struct question question);
void bpf_session_withdraw_answer(struct bpf_session *bpf, struct question question);

/* Sets a process's code whose return addresses are all known, and its probed code; or NULL. */
void bpf_session_set_code(struct bpf_session *bpf, uint32_t process,
			  const struct code_ranges *known, const struct code_ranges *probed);
void bpf_session_set_operand(struct bpf_session *bpf, uint32_t site,
			     const struct site_operand *operand);

void bpf_session_set_recipe(struct bpf_session *bpf, struct recipe_key key,
			    const struct site_recipe *recipe);

/* As link_create(), for the program behind every uprobe. */
int bpf_session_link(struct bpf_session *bpf, const struct link_request *request,
		     struct probe_link **link);

/* Both return whether a held task is still spinning. The second also releases it. */
bool bpf_session_holds(struct bpf_session *bpf, struct hold_key key);
bool bpf_session_end_hold(struct bpf_session *bpf, struct hold_key key);

/* For the parking thread, which first registers itself. The descriptor is for polling. */
void bpf_session_note_heart(struct bpf_session *bpf);
int bpf_session_parking_fd(const struct bpf_session *bpf);
void bpf_session_take_parking_requests(struct bpf_session *bpf, request_handler *handler,
				       void *context);
