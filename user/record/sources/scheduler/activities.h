/* Makes notices of what the BPF programs say about scheduling, system calls and interrupts. */
#pragma once

#include "user/record/sources/scheduler/kernel_stacks.h"
#include "user/record/tasks/tasks.h"

struct activities {
	struct tasks *tasks;
	struct bpf_session *bpf;
	struct kernel_stacks stacks;
	struct table calls; /* by number: 1 more than the catalog's function */
	struct value_builder builder;
};

static inline bool record_is_activity(const struct record *record)
{
	return record->kind >= RECORD_LEAVING && record->kind <= RECORD_EXCURSION_END;
}

/* Returns false if the record makes no notice. Its values last until the next call. */
bool activities_translate(struct activities *activities, struct task *task,
			  const struct activity_record *record, size_t size,
			  struct task_notice *notice);

/* Some of a task's records have been lost. */
void activities_forget(struct task *task);

void activities_free(struct activities *activities);
