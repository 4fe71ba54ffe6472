/* Follows the forks, execs, exits and renamings that the BPF programs report. */
#pragma once

#include "user/record/tasks/tasks.h"

/* RECORD_FORK, RECORD_EXEC, RECORD_EXIT or RECORD_RENAME. */
void task_changes_take(struct tasks *tasks, const struct task_record *record);
