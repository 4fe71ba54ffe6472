/* All traced tasks, and the way of their events to the filter and the writer. */
#pragma once

#include "user/record/engines/bpf/calibration.h"
#include "user/record/frames/track.h"
#include "user/record/tasks/crashes.h"
#include "user/record/tasks/lifecycle.h"
#include "user/record/tasks/sources.h"

struct tasks {
	struct binaries *binaries;
	struct bpf_session *bpf;
	struct filter *filter;
	struct writer *writer;
	struct probe_costs costs;

	struct sources sources;
	observer_vec observers;
	struct lifecycle lifecycle;

	struct table by_id;
	struct table by_visible_id; /* only under the bpf engine */
	struct table kernel_functions; /* by the text of their names: 1 more than their numbers */
	struct table families; /* by process id */
	VEC(struct attachment) retired; /* of ended processes; see retire() */
	struct task *recent;
	bool started; /* the program has got through its exec, or the target has its probes */
	bool attaches; /* no task is ever held */
	struct binary *ubiquitous; /* the program, if it is probed in every process */
	uint64_t hits, stepped_hits, lost, gaps;
	struct crashes crashes;
	bool has_calls; /* that have passed the filters */
};

struct task *tasks_find(struct tasks *tasks, uint32_t id);

/* A task has no events until they are begun. Its process lasts until its last task is removed. */
struct task *tasks_add(struct tasks *tasks, uint32_t id, uint32_t process, pid_t visible_id);
void tasks_begin_events(struct tasks *tasks, struct task *task, uint64_t time, pid_t parent,
			const char *name);
void tasks_end_events(struct tasks *tasks, struct task *task);
void tasks_remove(struct tasks *tasks, struct task *task);

/* The catalog's number for a frame in the kernel. */
uint32_t tasks_kernel_function(struct tasks *tasks, const char *name);

/* Probes or patches what is new in a task's process, and marks a gap if that fails. */
void tasks_scan(struct tasks *tasks, struct task *task);

/* Likewise for a process that has just become known, or has just execed, and is not held. */
void tasks_meet_program(struct tasks *tasks, struct task *task, const struct task_record *record);

/* Has the sources follow a task that is running already. */
void tasks_follow(struct tasks *tasks, struct task *task);

/* Attaches what has been admitted of a binary, in every process that has it. */
void tasks_attach(struct tasks *tasks, struct binary *binary);

/* From the first to the second, a task's hits are of no use. */
void tasks_await_snapshot(struct tasks *tasks, struct task *task);
void tasks_stop_awaiting(struct tasks *tasks, struct task *task);

/* Ends the frames of a task that has execed. */
void tasks_replace_image(struct task *task, uint64_t time);

/* Does what --signal says for a signal. Returns false if it says nothing. */
bool tasks_obey_signal(struct tasks *tasks, int signal, uint64_t time);

/* A signal is being delivered to a task. */
void tasks_note_signal(struct tasks *tasks, struct task *task, int signal, bool is_handled);

/* Says something about the trace on stderr, and keeps it for `info`. */
void tasks_warn(struct tasks *tasks, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Marks that calls may be missing from a task, and why. The summary speaks only of the second. */
void tasks_mark(struct tasks *tasks, struct task *task, const char *reason);
void tasks_mark_gap(struct tasks *tasks, struct task *task, const char *reason);

/* Marks a gap for a failure to probe a task's process, unless that has ended. */
void tasks_mark_failure(struct tasks *tasks, struct task *task, int status);

/* Whether some process goes on without its first thread. Closing a link would take its probes. */
bool tasks_any_leaderless(const struct tasks *tasks);

/* Lets out the events that are being held back, so that a killed recorder leaves them behind. */
void tasks_flush(struct tasks *tasks, uint64_t now);

/* Ends the tasks that are left, with their frames open, and detaches from their processes. */
void tasks_free(struct tasks *tasks);
