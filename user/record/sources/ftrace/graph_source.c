#include "user/record/sources/ftrace/graph_source.h"

#include <errno.h>
#include <inttypes.h>

#include "arch/traits.h"
#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/bpf/bpf_session.h"
#include "user/record/host/proc.h"
#include "user/record/sources/ftrace/ftrace.h"
#include "user/record/sources/ftrace/ftrace_journal.h"
#include "user/record/tasks/tasks.h"

/* Levels count from a tracepoint's frame, which is the first. */
#define USUAL_DEPTH 2

#define FEW_TASKS 4096

enum role {
	ROLE_ORDINARY,
	ROLE_GATE,
	ROLE_ROOT,
	ROLE_INTERRUPTION,
	ROLE_LEAF,
	ROLE_TRACING,
	ROLES,
};

static const char *const *const role_names[ROLES] = {
	/* The frame of a system call or a page fault stands for these. */
	[ROLE_GATE] =
		TEXT_LIST("x64_sys_call", "ia32_sys_call", "__x64_sys_*", "__ia32_sys_*",
			  "__ia32_compat_sys_*", "__arm64_sys_*", "__do_sys_*", "handle_mm_fault"),
	/* These do the work of an interrupt or a softirq. */
	[ROLE_ROOT] = TEXT_LIST("hrtimer_interrupt", "run_timer_softirq", "net_tx_action",
				"net_rx_action", "blk_done_softirq", "tasklet_action",
				"tasklet_hi_action", "run_rebalance_domains",
				"sched_balance_softirq", "hrtimer_run_softirq", "rcu_core_si"),
	/* These belong to an interrupt, but run before or after the kernel counts it as one. */
	[ROLE_INTERRUPTION] =
		TEXT_LIST("irq_enter_rcu", "irq_enter", "irqentry_*", "raw_irqentry_*"),
	/* The wait is shown in these. Part of their work is done for the next task. */
	[ROLE_LEAF] = TEXT_LIST("schedule", "__cond_resched", "preempt_schedule*", "do_task_dead"),
	/* What tracepoints, BPF programs, uprobes and the recorder's ptrace call. */
	[ROLE_TRACING] =
		TEXT_LIST("bpf_*", "__bpf_*", "__traceiter_*", "perf_trace_*", "perf_tp_event",
			  "__perf_sw_event", "___perf_sw_event", "perf_swevent_*", "htab_*",
			  "__htab_*", "migrate_disable", "migrate_enable", "__rcu_read_lock",
			  "__rcu_read_unlock", "rcu_read_unlock_special",
			  "copy_from_kernel_nofault*", "strncpy_from_kernel_nofault",
			  "copy_from_user_nofault", "strncpy_from_user_nofault", "uprobe_*",
			  "arch_uprobe_*", "ftrace_*", "ptrace_notify"),
};

struct kernel_function {
	char *name;
	enum role role;
	uint32_t number; /* in the catalog, plus one; 0 until it is shown */
};

/* What becomes of the calls that a frame makes. */
enum callees {
	CALLEES_OUTSIDE, /* only gates and roots count */
	CALLEES_SHOWN,
	CALLEES_HIDDEN,
};

struct kernel_frame {
	struct kernel_function *function;
	uint32_t depth; /* as ftrace counts */
	uint32_t level; /* as -K counts */
	enum callees callees;
	bool is_shown, in_interrupt;
};

struct task_stack {
	VEC(struct kernel_frame) frames; /* first, for vec_delete() */
	uint64_t time; /* of the task's last event */
};

struct graph {
	struct tasks *tasks;
	struct bpf_session *bpf;
	struct ftrace *ftrace;
	uint32_t depth;
	struct table functions; /* by address */
	struct table stacks; /* by task */
	size_t living; /* how many of those were alive at the last count */
	MERGE(struct ftrace_event) events;
	side_queue *queue;
	uint64_t lost;
};

static struct kernel_function *function_at(struct graph *graph, uint64_t address)
{
	struct kernel_function *function = table_get(&graph->functions, address);
	const char *name;

	if (function)
		return function;
	name = bpf_session_name_address(graph->bpf, address);
	function = allocate(struct kernel_function);
	function->name = *name ? text_copy_part(name, strcspn(name, " ")) : /* less its module */
				 text_format("<%" PRIx64 ">", address);
	for (enum role role = ROLE_GATE; role < ROLES; role++)
		if (text_in_list(function->name, role_names[role]))
			function->role = role;
	table_put(&graph->functions, address, function);
	return function;
}

static void free_function(void *function)
{
	free(((struct kernel_function *)function)->name);
	free(function);
}

static void push_event(struct graph *graph, uint32_t task, struct kernel_function *function,
		       struct event event)
{
	if (!function->number)
		function->number = tasks_kernel_function(graph->tasks, function->name) + 1;
	event.function = function->number - 1;
	vec_push(graph->queue, { event, .task = task, .origin.is_inner = true });
}

/* Decides whether a new frame is shown. It starts with its caller's `level` and `callees`. */
static void place(struct kernel_frame *frame, bool interrupts, uint32_t deepest)
{
	enum role role = frame->function->role;

	if (interrupts || role == ROLE_INTERRUPTION)
		frame->callees = CALLEES_OUTSIDE;
	if (role == ROLE_TRACING)
		frame->callees = CALLEES_HIDDEN;
	if (frame->callees == CALLEES_OUTSIDE && (role == ROLE_GATE || role == ROLE_ROOT)) {
		frame->callees = CALLEES_SHOWN;
		frame->level++;
	}
	if (frame->callees != CALLEES_SHOWN ||
	    (role == ROLE_GATE && frame->level == 1 && frame->depth < GATE_DEPTH))
		return;
	frame->is_shown = ++frame->level <= deepest;
	if (frame->level >= deepest || role == ROLE_LEAF)
		frame->callees = CALLEES_HIDDEN;
}

static void enter(struct graph *graph, struct task_stack *stack, const struct ftrace_event *event)
{
	struct kernel_frame caller = { .depth = -1 }, frame;

	if (stack->frames.count)
		caller = *vec_last(&stack->frames);
	if (caller.depth + 1 != event->depth) /* its entry was not seen */
		caller.callees = CALLEES_HIDDEN;
	frame = (struct kernel_frame){ function_at(graph, event->value), event->depth, caller.level,
				       caller.callees, .in_interrupt = event->in_interrupt };
	place(&frame, frame.in_interrupt && !caller.in_interrupt, graph->depth);
	vec_push(&stack->frames, frame);
	if (frame.is_shown)
		push_event(graph, event->task, frame.function,
			   (struct event){ event->time, .kind = EVENT_ENTRY });
}

/*
 * The kernel lowers its depth just before it records a return. So an interrupt that comes in
 * between has the depth of the function that has returned.
 */
static bool has_returned(struct graph *graph, const struct kernel_frame *frame,
			 const struct ftrace_event *event)
{
	if (event->kind == FTRACE_LOST || frame->depth != event->depth)
		return false;
	if (event->kind == FTRACE_EXIT)
		return frame->function == function_at(graph, event->value);
	return (event->in_interrupt && !frame->in_interrupt) ||
	       function_at(graph, event->value)->role == ROLE_INTERRUPTION;
}

/* Ends the frames that are at least as deep as the event: all of them for a loss. */
static void leave(struct graph *graph, struct task_stack *stack, const struct ftrace_event *event)
{
	while (stack->frames.count && vec_last(&stack->frames)->depth >= event->depth) {
		const struct kernel_frame *frame = &stack->frames.items[--stack->frames.count];
		struct event exit = { event->time, .kind = EVENT_EXIT };

		if (!frame->is_shown)
			continue;
		if (!has_returned(graph, frame, event))
			exit = (struct event){ stack->time, .kind = EVENT_EXIT,
					       .manner = EXIT_UNOBSERVED };
		push_event(graph, event->task, frame->function, exit);
	}
}

/* It is a gap and not a loss, since the frames that tracepoints give are still whole. */
static void mark_loss(struct graph *graph, const struct ftrace_event *event)
{
	uint32_t reason = catalog_add_text(graph->tasks->binaries->catalog,
					   "ftrace had no room for the kernel's functions");

	graph->lost += event->value ?: 1;
	vec_push(graph->queue,
		 { { event->time, .value = reason, .kind = EVENT_GAP }, .task = event->task });
}

static void take_event(struct graph *graph, const struct ftrace_event *event)
{
	struct task_stack *stack = table_obtain(&graph->stacks, event->task, sizeof(*stack));
	leave(graph, stack, event);
	if (event->kind == FTRACE_ENTRY)
		enter(graph, stack, event);
	else if (event->kind == FTRACE_LOST)
		mark_loss(graph, event);
	stack->time = event->time;
}

/* Nothing in the graph says that a task has ended. */
static void forget_exited(struct graph *graph)
{
	index_vec dead;

	if (graph->stacks.count < 2 * graph->living + FEW_TASKS)
		return;
	dead = proc_list_gone(&graph->stacks);
	vec_each(task, &dead)
		vec_delete(table_remove(&graph->stacks, *task));
	graph->living = graph->stacks.count;
	vec_free(&dead);
}

/* A task moves between processors, so only what came before all were read is in order. */
static void read_graph(void *source, side_queue *queue)
{
	struct graph *graph = source;
	ftrace_event_vec read = { 0 };
	uint64_t now = clock_now();

	if (!graph->ftrace)
		return;
	ftrace_read(graph->ftrace, now, &read);
	vec_append(&graph->events, read.items, read.count);
	vec_free(&read);
	graph->queue = queue;
	for (struct ftrace_event event; merge_take(&graph->events, now, &event);)
		take_event(graph, &event);
	forget_exited(graph);
}

static void disable(struct graph *graph)
{
	tasks_warn(graph->tasks, "the kernel's own functions are not shown: %s", failure());
	ftrace_close(graph->ftrace);
	graph->ftrace = NULL;
}

static int open_graph(struct tasks *tasks, struct bpf_session *bpf, void **source)
{
	const struct kernel_spec *spec = &tasks->binaries->selection->kernel;
	struct graph *graph;

	ftrace_journals_recover();
	if (!spec->wanted || spec->depth == 1)
		return 0;
	graph = *source = allocate(struct graph);
	*graph = (struct graph){ tasks, bpf, .depth = spec->depth ?: USUAL_DEPTH };
	if (bpf_session_state(bpf)->recorder_level) {
		fail(ENOTSUP,
		     "ftrace does not know the tasks of a PID namespace by their ids there");
		disable(graph);
	} else if (ftrace_open(graph->depth - 1 + GATE_DEPTH, spec->buffer, &graph->ftrace)) {
		disable(graph);
	} else if (ftrace_is_narrowed(graph->ftrace)) {
		tasks_warn(
			tasks,
			"another user of ftrace has narrowed function_graph, so some of the kernel's functions are missing");
	}
	return 0;
}

static int follow_task(void *source, pid_t task, bool before_exec __attribute__((unused)))
{
	struct graph *graph = source;

	if (graph->ftrace && ftrace_follow(graph->ftrace, task))
		disable(graph);
	return 0;
}

static void close_graph(void *source)
{
	struct graph *graph = source;

	if (graph->lost)
		tasks_warn(
			graph->tasks,
			"ftrace lost about %" PRIu64
			" events, so kernel functions are missing; raise --kernel-buffer or lower -K",
			graph->lost);
	ftrace_close(graph->ftrace);
	table_clear(&graph->functions, free_function);
	table_clear(&graph->stacks, vec_delete);
	vec_free(&graph->events);
	free(graph);
}

const struct source_type graph_source = {
	.open = open_graph,
	.follow = follow_task,
	.read = read_graph,
	.close = close_graph,
};
