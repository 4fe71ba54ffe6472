/* What the commands do with --sample, --samples and --engine=none. */
#pragma once

#include "user/cli/options/options.h"

/* Refuses the options of recording that would have no effect without an engine. */
int samples_check_recording(const struct options *options);

/* Refuses the options of reading that make no sense with --samples. */
int samples_check_reading(const struct options *options);

/* Prepares the options for `report --samples`, and chooses its view. */
int samples_prepare_report(struct options *options, const struct view **view);
