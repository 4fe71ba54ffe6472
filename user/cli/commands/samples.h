/* What the commands do with --sample, --samples and --engine=none. */
#pragma once

#include "user/cli/options/options.h"

/* Refuses the options of recording that would have no effect without an engine. */
int samples_check_recording(const struct options *options);

/* Chooses the view of the samples for dump, or else for a report, and checks the options. */
int samples_prepare(struct options *options, const struct view **view);

/* `report --samples` and `dump --samples`. Returns the exit status. */
int samples_run(struct options *options);
