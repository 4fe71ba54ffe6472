/* Follows the forks, execs, exits and renamings that the BPF programs report. */
#pragma once

#include "bpf/abi.h"
#include "user/record/engines/bpf/prober.h"

/* RECORD_FORK, RECORD_EXEC, RECORD_EXIT or RECORD_RENAME. */
void task_changes_take(struct prober *prober, const struct task_record *record);
