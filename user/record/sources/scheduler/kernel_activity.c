#include "user/record/sources/scheduler/kernel_activity.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/record/sources/scheduler/file_names.h"
#include "user/record/sources/syscalls/syscalls.h"
#include "user/store/event_values/replies.h"
#include "user/store/event_values/short_waits.h"
#include "user/symbols/demangle.h"

#define NAME_ROOM 256

/* After a timeout, a task that runs for longer than this has not just gone back to its wait. */
#define LONGEST_PAUSE (2 * MILLISECOND)

static enum awaited awaited_by(uint32_t call)
{
	const char *name = syscall_name(call) ?: "";

	if (syscall_takes_futex(call))
		return AWAITS_FUTEX;
	if (text_is_any(name, "epoll_wait", "epoll_pwait*"))
		return AWAITS_EPOLL;
	if (text_is_any(name, "poll", "ppoll"))
		return AWAITS_POLL;
	if (text_is_any(name, "select", "pselect6"))
		return AWAITS_SELECT;
	if (text_is_any(name, "open", "creat"))
		return AWAITS_PATH;
	if (text_is_any(name, "openat", "openat2"))
		return AWAITS_PATH_AT;
	return syscall_takes_descriptor(call) ? AWAITS_DESCRIPTOR : AWAITS_OTHER;
}

void kernel_activity_init(struct kernel_activity *kernel, struct tasks *tasks,
			  struct bpf_session *bpf)
{
	volatile struct shared_state *state = bpf_session_state(bpf);

	*kernel = (struct kernel_activity){ tasks, bpf, clock_now() };
	for (uint32_t i = 0; i < ARRAY_SIZE(state->call_strings); i++) {
		state->call_strings[i] = syscall_string_arguments(i);
		state->call_awaits[i] = awaited_by(i);
	}
}

static const struct kernel_stack *stack_of(struct kernel_activity *kernel, const void *record,
					   size_t size, const __u64 *frames)
{
	return kernel_stacks_find(&kernel->stacks, kernel->bpf, frames,
				  (const __u64 *)((const char *)record + size) - frames);
}

static struct party party_of(const struct party_record *record)
{
	static const enum party_kind kinds[] = {
		[SEEN_NOTHING] = PARTY_UNKNOWN,
		[SEEN_TASK] = PARTY_TASK,
		[SEEN_KERNEL_THREAD] = PARTY_KERNEL_THREAD,
		[SEEN_RECORDER] = PARTY_RECORDER,
		[SEEN_IDLE] = PARTY_IDLE,
	};

	if (record->kind >= ARRAY_SIZE(kinds))
		return (struct party){ PARTY_UNKNOWN };
	return (struct party){ kinds[record->kind], record->id,
			       *record->name ? record->name : NULL };
}

void kernel_activity_note_file(struct kernel_activity *kernel, struct task_activity *task,
			       const struct file_description *file, uint64_t time)
{
	task->scheduling.file = file_name_of(kernel->tasks->binaries->catalog, file);
	task->scheduling.file_time = time;
	task->scheduling.is_file_guessed = file->is_guess;
}

static struct wait_file take_file(struct scheduling *scheduling, uint64_t time)
{
	if (scheduling->file_time != time)
		return (struct wait_file){ 0 };
	scheduling->file_time = 0;
	return scheduling->file;
}

static const char *name_futex(const struct address_space *space, uint64_t address, char *room)
{
	const char *symbol = space_name_data(space, address);
	char *name;

	if (!symbol || *symbol != '_')
		return symbol;
	name = demangle(symbol, DEMANGLE_SIMPLE);
	snprintf(room, NAME_ROOM, "%s", name);
	free(name);
	return room;
}

/* A glibc mutex has 2 in its futex if it is contended, or its owner if it is robust or inherits. */
static uint32_t owner_of_mutex(const __u32 *words)
{
	return words[0] == 2 || (words[0] & FUTEX_TID_MASK) == words[2] ? words[2] : 0;
}

/* The place of a wait that began before the task was traced is not known. */
static bool resumes(const struct scheduling *scheduling, const struct leaving_record *record,
		    uint32_t call)
{
	bool is_same_place = !scheduling->ip || (record->activity.ip == scheduling->ip &&
						 record->activity.sp == scheduling->sp);

	if (call != scheduling->call || record->argument != scheduling->argument)
		return false;
	return scheduling->was_cut_short ||
	       (scheduling->has_timed_out && is_same_place && scheduling->ran < LONGEST_PAUSE);
}

static void describe_sleep(const struct address_space *space, struct task_activity *task,
			   const struct leaving_record *record, struct wait_start *start,
			   char *room)
{
	struct scheduling *scheduling = &task->scheduling;
	struct wait_file file = take_file(scheduling, record->activity.head.time);
	uint32_t call = record->activity.number;

	if (call == SYS_restart_syscall && scheduling->was_cut_short)
		call = scheduling->call;
	start->call = syscall_name(call);
	scheduling->is_in_call = call != NO_CALL;
	if (call == NO_CALL) /* a page fault, as in the signal's handler */
		return;
	start->resumes = resumes(scheduling, record, call);
	scheduling->call = call;
	scheduling->argument = record->argument;
	scheduling->ip = record->activity.ip;
	scheduling->sp = record->activity.sp;
	scheduling->was_cut_short = scheduling->has_timed_out = false;
	if (syscall_takes_futex(call)) {
		start->address = record->argument;
		start->object = name_futex(space, start->address, room);
		start->owner = owner_of_mutex(record->futex_words);
	} else {
		start->object = file.name;
		start->group = file.group;
		start->identity = file.identity;
		start->role = file.role;
	}
}

static void translate_leaving(struct kernel_activity *kernel, const struct address_space *space,
			      struct task_activity *task, const struct leaving_record *record,
			      size_t size, struct event *event)
{
	struct wait_start start = { record->state, record->cpu };
	char room[NAME_ROOM];

	task->scheduling.ran += event->time - task->scheduling.settled;
	if (start.state == WAIT_PREEMPTED)
		start.rival = party_of(&record->rival);
	else if (start.state != WAIT_HELD)
		start.stack = stack_of(kernel, record, size, record->stack)->text;
	if (start.state == WAIT_ASLEEP || start.state == WAIT_UNINTERRUPTIBLE)
		describe_sleep(space, task, record, &start, room);
	task->scheduling.left = record->activity.head.time;
	task->scheduling.state = start.state;
	event->kind = EVENT_SWITCH_OUT;
	event->manner = start.state == WAIT_PREEMPTED;
	event->values = wait_start_put(&kernel->builder, kernel->tasks->binaries->catalog, &start);
}

/* A wake-up from an interrupt is not credited to the task that happened to be running. */
static void note_waking(struct kernel_activity *kernel, struct scheduling *scheduling,
			const struct waking_record *record, size_t size)
{
	struct party *waker = &scheduling->waker;
	const struct kernel_stack *stack;

	scheduling->woken = record->activity.head.time;
	scheduling->signals = record->signals;
	*waker = party_of(&record->waker);
	if (waker->name)
		waker->name = memcpy(scheduling->waker_name, waker->name, COMM_SIZE);
	if (record->is_own_work)
		return;
	stack = stack_of(kernel, record, size, record->stack);
	if (stack->actor == PARTY_TASK && waker->kind == PARTY_IDLE)
		*waker = (struct party){ PARTY_INTERRUPT, 0, stack->purpose };
	else if (stack->actor == PARTY_TIMER || stack->actor == PARTY_UNKNOWN)
		*waker = (struct party){ stack->actor };
	else if (stack->actor != PARTY_TASK)
		*waker = (struct party){ stack->actor,
					 stack->actor == PARTY_SOFTIRQ && stack->is_loopback &&
							 waker->kind == PARTY_TASK ?
						 waker->id :
						 0,
					 stack->purpose };
}

/* Whether a signal is what a system call waits for, and not an interruption of it. */
static bool is_awaited(const struct scheduling *scheduling, uint32_t signal)
{
	const char *call = syscall_name(scheduling->call) ?: "";

	if (signal == SIGCHLD && text_starts_with(call, "wait"))
		return scheduling->call != SYS_wait4 || (int)scheduling->argument <= 0;
	return text_is_any(call, "pause", "rt_sig*");
}

/* The kernel may not have reported the wake-up, but only a timer or a signal ends such a sleep. */
static bool has_timer_expired(const struct scheduling *scheduling,
			      const struct returning_record *record)
{
	return scheduling->state == WAIT_ASLEEP && scheduling->is_in_call && !record->signals &&
	       (scheduling->call == SYS_nanosleep || scheduling->call == SYS_clock_nanosleep);
}

/* A guess is good only if it is known that neither a timeout nor a signal woke the task. */
static struct wait_file ready_file(struct scheduling *scheduling, const struct wait_end *end,
				   const struct returning_record *record)
{
	struct wait_file file = take_file(scheduling, record->activity.head.time);

	if (scheduling->is_file_guessed &&
	    (record->signals || end->waker.kind == PARTY_TIMER ||
	     end->waker.kind == PARTY_UNKNOWN || end->waker.kind == PARTY_RECORDER))
		return (struct wait_file){ 0 };
	return file;
}

static bool has_timed_out(const struct scheduling *scheduling, const struct wait_end *end,
			  const struct returning_record *record)
{
	if (end->waker.kind == PARTY_UNKNOWN)
		return record->has_none_ready;
	return end->waker.kind == PARTY_TIMER && !end->ready.name &&
	       (awaited_by(scheduling->call) == AWAITS_FUTEX ||
		awaited_by(scheduling->call) >= AWAITS_EPOLL);
}

/*
 * Whoever polls a signalfd is woken for every signal, and before that is pending. A signal that is
 * not blocked was not meant for the signalfd, and interrupts the wait.
 */
static bool was_woken_through_signalfd(const struct scheduling *scheduling,
				       const struct wait_end *end,
				       const struct returning_record *record)
{
	if (!record->signals)
		return false;
	if (end->ready.name)
		return !strcmp(end->ready.name, "signalfd");
	return end->waker.kind == PARTY_TIMER && !record->has_none_ready &&
	       awaited_by(scheduling->call) >= AWAITS_EPOLL;
}

static void note_end_of_sleep(struct scheduling *scheduling, struct wait_end *end,
			      const struct returning_record *record)
{
	uint64_t signals = scheduling->woken ? scheduling->signals : 0;

	end->ready = ready_file(scheduling, end, record);
	if (!signals && was_woken_through_signalfd(scheduling, end, record)) {
		signals = record->signals;
		end->ready = (struct wait_file){ 0 };
	}
	end->signal = __builtin_ffsll((long long)signals);
	if (scheduling->woken || signals)
		scheduling->was_cut_short = signals ? !is_awaited(scheduling, end->signal) :
						      end->waker.kind == PARTY_RECORDER;
	if (scheduling->is_in_call) {
		scheduling->has_timed_out = has_timed_out(scheduling, end, record);
		scheduling->ran = 0;
	}
}

/* A task may be woken while it is still on its way to sleep. */
static void translate_return(struct kernel_activity *kernel, struct scheduling *scheduling,
			     const struct returning_record *record, struct event *event)
{
	struct wait_end end = { record->cpu, .rival = party_of(&record->rival) };
	bool is_preempted = scheduling->state == WAIT_PREEMPTED;
	uint64_t runnable = is_preempted ? scheduling->left : scheduling->woken;

	if (runnable && runnable < scheduling->left)
		runnable = scheduling->left;
	if (runnable && runnable < event->time)
		end.queued = event->time - runnable;
	if (scheduling->woken && !is_preempted)
		end.waker = scheduling->waker;
	else if (has_timer_expired(scheduling, record))
		end.waker.kind = PARTY_TIMER;
	if (scheduling->state == WAIT_ASLEEP)
		note_end_of_sleep(scheduling, &end, record);
	event->kind = EVENT_SWITCH_IN;
	event->values = wait_end_put(&kernel->builder, kernel->tasks->binaries->catalog, &end);
	scheduling->left = scheduling->woken = 0;
	scheduling->settled = event->time;
}

static void translate_short_waits(struct kernel_activity *kernel, struct scheduling *scheduling,
				  const struct wait_totals *totals, struct event *event)
{
	struct short_waits waits = { totals->count, totals->sleeps, totals->blocked, totals->queued,
				     totals->start, totals->end,    totals->cpu };

	if (waits.sleeps) /* one of them may have ended what a later sleep seems to resume */
		scheduling->was_cut_short = scheduling->has_timed_out = false;
	if (scheduling->woken <= waits.end)
		scheduling->woken = 0;
	scheduling->ran += waits.end - scheduling->settled - waits.blocked - waits.queued;
	scheduling->settled = waits.end;
	event->kind = EVENT_TOPIC_INSTANT;
	event->topic = TOPIC_SHORT_WAITS;
	event->values = short_waits_put(&kernel->builder, &waits);
}

/* A sweep may send what the task itself sends too, and either may come first. */
static bool is_outdated(const struct scheduling *scheduling, uint64_t start)
{
	return start < scheduling->settled || start <= scheduling->left;
}

static uint32_t function_of_call(struct kernel_activity *kernel, uint32_t number)
{
	uintptr_t known = (uintptr_t)table_get(&kernel->calls, number);
	char name[NAME_ROOM];

	if (known)
		return known - 1;
	if (syscall_name(number))
		snprintf(name, sizeof(name), "sys_%s", syscall_name(number));
	else
		snprintf(name, sizeof(name), number & FOREIGN_CALL ? "sys32_%u" : "sys_%u",
			 number & ~FOREIGN_CALL);
	known = tasks_kernel_function(kernel->tasks, name);
	table_put(&kernel->calls, number, (void *)(known + 1));
	return known;
}

static uint32_t function_of(struct kernel_activity *kernel,
			    const struct kernel_frame_record *record)
{
	static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };
	char name[NAME_ROOM] = "page_fault";

	if (record->kind == FRAME_CALL)
		return function_of_call(kernel, record->activity.number);
	if (record->kind == FRAME_INTERRUPT)
		snprintf(name, sizeof(name), "irq:%s",
			 ((const struct interrupt_record *)record)->name);
	else if (record->kind == FRAME_SOFTIRQ)
		snprintf(name, sizeof(name), "softirq:%s",
			 record->value < ARRAY_SIZE(softirqs) ? softirqs[record->value] : "other");
	return tasks_kernel_function(kernel->tasks, name);
}

/* A tracepoint cannot read a page that the program has yet to touch. A constant is in its file. */
static const char *find_constant(const struct address_space *space, uint64_t address)
{
	const struct module *module = space_module_at(space, &address);
	const struct segment *segment = module ? module_segment(module, address) : NULL;
	struct scanner bytes;

	if (!segment || segment->writable)
		return NULL;
	bytes = module_bytes(module, address);
	return memchr(bytes.at, 0, scan_left(&bytes)) ? (const char *)bytes.at : NULL;
}

/* A string that fills its buffer may have been truncated. */
static const char *mark_if_cut(const char *string, char *room)
{
	if (strlen(string) < PATH_BYTES - 1)
		return string;
	snprintf(room, PATH_BYTES, "%.*s...", PATH_BYTES - (int)sizeof("..."), string);
	return room;
}

static const uint8_t *put_arguments(struct kernel_activity *kernel,
				    const struct address_space *space,
				    const struct call_record *record)
{
	uint32_t number = record->frame.activity.number;
	uint64_t arguments[SYSCALL_ARGUMENTS];
	const char *strings[2] = { 0 };
	char rooms[2][PATH_BYTES];

	memcpy(arguments, record->arguments, sizeof(arguments));
	for (size_t i = 0, slot = 0; i < SYSCALL_ARGUMENTS && slot < ARRAY_SIZE(strings); i++) {
		if (!(syscall_string_arguments(number) >> i & 1))
			continue;
		strings[slot] = record->readable_strings >> slot & 1 ?
					mark_if_cut(record->strings[slot], rooms[slot]) :
					find_constant(space, arguments[i]);
		slot++;
	}
	return syscall_put_arguments(&kernel->builder, number, arguments, strings);
}

static bool translate_kernel_frame(struct kernel_activity *kernel,
				   const struct address_space *space, struct task_activity *task,
				   const struct kernel_frame_record *record,
				   struct side_event *side)
{
	bool wants_values = kernel->tasks->binaries->selection->auto_arguments;
	struct event *event = &side->event;

	task->kernel_frames[record->kind] = 0;
	if (record->kind <= FRAME_FAULT && space_is_runtime(space, side->ip))
		return false;
	event->kind = EVENT_ENTRY;
	event->function = function_of(kernel, record);
	task->kernel_frames[record->kind] = event->function + 1;
	side->origin.is_outer = record->kind <= FRAME_FAULT;
	if (record->kind == FRAME_CALL)
		task->call = record->activity.number;
	if (wants_values && record->kind == FRAME_CALL) {
		event->values = put_arguments(kernel, space, (const void *)record);
	} else if (wants_values && record->kind == FRAME_FAULT) {
		value_builder_add(&kernel->builder,
				  &(struct value){ VALUE_HEXADECIMAL, 8, .number = record->value });
		event->values = value_builder_finish(&kernel->builder);
	}
	return true;
}

static bool translate_end(struct kernel_activity *kernel, struct task_activity *task,
			  const struct kernel_frame_record *record, struct event *event)
{
	if (!task->kernel_frames[record->kind])
		return false;
	event->kind = EVENT_EXIT;
	event->function = task->kernel_frames[record->kind] - 1;
	task->kernel_frames[record->kind] = 0;
	if (record->kind == FRAME_CALL && kernel->tasks->binaries->selection->auto_arguments)
		event->values =
			syscall_put_result(&kernel->builder, task->call, (int64_t)record->value);
	return true;
}

/* What was asked for before tracing began may have had its reply long ago. */
static bool translate_reply(struct kernel_activity *kernel, const struct reply_record *record,
			    struct event *event)
{
	struct catalog *catalog = kernel->tasks->binaries->catalog;

	if (record->activity.head.time - record->delay < kernel->start)
		return false;
	event->kind = EVENT_TOPIC_INSTANT;
	event->topic = TOPIC_LATE_REPLY;
	event->values = late_reply_put(&kernel->builder, file_name_of(catalog, &record->file).name,
				       record->delay);
	return true;
}

bool kernel_activity_translate(struct kernel_activity *kernel, const struct address_space *space,
			       struct task_activity *task, const struct activity_record *record,
			       size_t size, struct side_event *side)
{
	const void *whole = record;
	const struct short_waits_record *short_waits = whole;
	const struct file_record *file = whole;

	*side = (struct side_event){ { record->head.time },
				     record->ip,
				     record->sp,
				     record->visible_id,
				     .origin.in_system_call = record->number != NO_CALL };
	switch (record->head.kind) {
	case RECORD_FILE:
		if (!is_outdated(&task->scheduling, record->head.time))
			kernel_activity_note_file(kernel, task, &file->file, record->head.time);
		return false;
	case RECORD_LATE_REPLY:
		return translate_reply(kernel, whole, &side->event);
	case RECORD_SHORT_WAITS:
		if (is_outdated(&task->scheduling, short_waits->totals.start))
			return false;
		translate_short_waits(kernel, &task->scheduling, &short_waits->totals,
				      &side->event);
		return true;
	case RECORD_LEAVING:
		if (is_outdated(&task->scheduling, record->head.time))
			return false;
		translate_leaving(kernel, space, task, whole, size, &side->event);
		return true;
	case RECORD_WAKING:
		note_waking(kernel, &task->scheduling, whole, size);
		return false;
	case RECORD_RETURNING:
		if (!task->scheduling.left) /* its wait began before it was traced */
			return false;
		translate_return(kernel, &task->scheduling, whole, &side->event);
		return true;
	case RECORD_KERNEL_ENTRY:
		return translate_kernel_frame(kernel, space, task, whole, side);
	default:
		return translate_end(kernel, task, whole, &side->event);
	}
}

void kernel_activity_free(struct kernel_activity *kernel)
{
	kernel_stacks_free(&kernel->stacks);
	table_clear(&kernel->calls, NULL);
	value_builder_free(&kernel->builder);
}
