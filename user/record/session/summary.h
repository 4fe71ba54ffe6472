/* What the user must know about a finished recording, on stderr and in the recording. */
#pragma once

#include <sys/resource.h>

#include "user/record/tasks/tasks.h"
#include "user/store/writer.h"

void summary_report(const struct tasks *tasks);

/* The line that `record` ends with on a terminal. */
void summary_report_totals(const struct tasks *tasks, const struct writer_tally *tally);

/* On stdout, as uftrace does. */
void summary_print_times(const struct rusage *usage, uint64_t elapsed);

/* Only the warnings about patterns that have matched no function. */
void summary_warn_of_patterns(const struct binaries *binaries);
