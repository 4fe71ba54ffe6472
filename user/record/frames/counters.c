#include "user/record/frames/counters.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/plan/captures.h"
#include "user/record/host/seccomp.h"

#define PAGE_KB 4

struct counter_readings {
	struct task *task;
	const struct plan *plan;
	uint16_t kinds;
	const struct reading *list[MAX_READS];
};

/* The words of one kind, or false if any was not read. */
static bool words_of(const struct counter_readings *read, enum result_kind kind, int64_t *words,
		     size_t count)
{
	size_t first = captures_result_recipe(read->plan, read->kinds & (kind - 1)).count;

	for (size_t i = 0; i < count; i++) {
		if (!(read->kinds & kind) || first + i >= MAX_READS ||
		    !read->list[first + i]->has_word)
			return false;
		words[i] = (int64_t)read->list[first + i]->word;
	}
	return true;
}

/* A program can forge what the runtime reads, so this must not overflow. */
static int64_t change(uint64_t now, uint64_t then, uint64_t unit)
{
	return (int64_t)((now - then) * unit);
}

static void remark(struct task *task, const char *prefix, const char *name, char *details)
{
	char *title = text_format("%s:%s", prefix, name);
	struct value_builder *builder = &task->readings.builder;

	task_release_held(task);
	value_builder_add(builder,
			  &(struct value){ VALUE_STRING, 8, .text = title, strlen(title) });
	value_builder_add(builder,
			  &(struct value){ VALUE_STRING, 8, .text = details, strlen(details) });
	task_emit(task,
		  (struct event){ .kind = EVENT_INSTANT, .values = value_builder_finish(builder) });
	free(title);
	free(details);
}

/* What is read at a hidden call would seem to be its caller's, or lie outside of any call. */
static bool is_hidden(const struct task *task)
{
	return task->filter && task_filter_hides_call(task->filter);
}

static void watch(const struct counter_readings *read)
{
	struct task *task = read->task;
	struct thread_group *thread_group = task->thread_group;
	int64_t words[MAX_WATCHED_VARIABLES];

	if (is_hidden(task))
		return;
	if (words_of(read, RESULT_CPU, words, 1) && (uint64_t)words[0] + 1 != task->cpu) {
		task->cpu = (uint64_t)words[0] + 1;
		remark(task, "watch", "cpu", text_format("cpu=%" PRId64, words[0]));
	}
	if (!words_of(read, RESULT_VARIABLES, words, read->plan->variables.count))
		return;
	for (size_t i = 0; i < read->plan->variables.count; i++) {
		const struct watched_variable *variable = &read->plan->variables.items[i];
		struct scanner bytes = scanner_over(&words[i], sizeof(*words));
		int64_t value;

		scan_part(&bytes, variable->address % sizeof(*words));
		value = scan_signed(&bytes, variable->size);
		if (!(thread_group->seen_variables >> i & 1) || thread_group->variables[i] != value)
			remark(task, "watch", "var",
			       text_format("%s=%" PRId64, variable->name, value));
		thread_group->seen_variables |= 1U << i;
		thread_group->variables[i] = value;
	}
}

static void read_counts(const struct counter_readings *read, const struct frame *frame,
			struct counts *counts)
{
	uint16_t wanted = frame_plan(frame)->counters;

	*counts = (struct counts){ frame->cfa };
	if (is_hidden(read->task))
		return;
	counts->has_memory =
		wanted & RESULT_MEMORY && words_of(read, RESULT_MEMORY, counts->memory, 3);
	counts->has_faults =
		wanted & RESULT_FAULTS && words_of(read, RESULT_FAULTS, counts->faults, 2);
}

static struct counter_readings readings_of(struct task *task, const struct frame *frame,
					   bool at_entry)
{
	struct counter_readings read = { task, frame->binary->plan };

	read.kinds = readings_list(&task->readings, frame->cfa - RETURN_SLOT, at_entry, read.list);
	return read;
}

void counters_note_entry(struct task *task, const struct frame *frame)
{
	struct counter_readings read = readings_of(task, frame, true);
	struct counts now;

	watch(&read);
	read_counts(&read, frame, &now);
	if (now.has_memory)
		remark(task, "read", "proc/statm",
		       text_format("vmsize=%" PRId64 "KB vmrss=%" PRId64 "KB shared=%" PRId64 "KB",
				   change(now.memory[0], 0, PAGE_KB),
				   change(now.memory[1], 0, PAGE_KB),
				   change(now.memory[2], 0, PAGE_KB)));
	if (now.has_faults)
		remark(task, "read", "page-fault",
		       text_format("major=%" PRId64 " minor=%" PRId64, now.faults[0],
				   now.faults[1]));
	/* Frames that ended unseen have left theirs behind. */
	while (task->counts.count &&
	       vec_last(&task->counts)->cfa < frame->cfa + !frame->tail_callers)
		task->counts.count--;
	if (frame_plan(frame)->counters & (RESULT_MEMORY | RESULT_FAULTS))
		vec_push(&task->counts, now);
}

void counters_note_exit(struct task *task, const struct frame *frame)
{
	struct counter_readings read = readings_of(task, frame, false);
	struct counts now, then = { 0 };

	read_counts(&read, frame, &now);
	while (task->counts.count && vec_last(&task->counts)->cfa < frame->cfa)
		task->counts.count--;
	if (frame_plan(frame)->counters & (RESULT_MEMORY | RESULT_FAULTS) && task->counts.count &&
	    vec_last(&task->counts)->cfa == frame->cfa)
		then = task->counts.items[--task->counts.count];
	if (now.has_memory && then.has_memory)
		remark(task, "diff", "proc/statm",
		       text_format("vmsize=%+" PRId64 "KB vmrss=%+" PRId64 "KB shared=%+" PRId64
				   "KB",
				   change(now.memory[0], then.memory[0], PAGE_KB),
				   change(now.memory[1], then.memory[1], PAGE_KB),
				   change(now.memory[2], then.memory[2], PAGE_KB)));
	if (now.has_faults && then.has_faults)
		remark(task, "diff", "page-fault",
		       text_format("major=%+" PRId64 " minor=%+" PRId64,
				   change(now.faults[0], then.faults[0], 1),
				   change(now.faults[1], then.faults[1], 1)));
	watch(&read);
}

static bool has_pmu(void)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_HARDWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_HW_CPU_CYCLES,
					      .exclude_kernel = 1 };
	int fd = seccomp_perf_event_open(&attributes, 0, -1);

	return fd >= 0 && !close(fd);
}

int counters_check(const struct selection *selection, const struct plan *plan)
{
	bool wants_pmu = filter_spec_actions(selection->filter) & ACTION_READ_PMU;

	vec_each(name, &selection->observations.variables) {
		bool found = false;

		for (size_t i = 0; plan && i < plan->variables.count; i++)
			found |= plan->variables.items[i].name == *name;
		if (!found)
			return fail(
				ENOENT,
				"cannot watch '%s': the program has no global variable of that name and of 1, 2, 4 or 8 bytes",
				*name);
	}
	if (wants_pmu && has_pmu())
		return fail(ENOTSUP,
			    "uktrace cannot read the PMU's counters at calls; use 'perf stat'");
	if (wants_pmu)
		notice("this machine has no PMU that may be used, so read=pmu-* records nothing");
	return 0;
}
