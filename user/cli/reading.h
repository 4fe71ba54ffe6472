/* What the commands that show a recording share. */
#pragma once

#include "user/cli/options.h"
#include "user/view/view.h"

/* Shows the recording at `fd`, which messages call `name`. Returns 0 or a negative errno. */
int reading_show(const struct options *options, struct filter_spec *filter, const struct view *view,
		 int fd, const char *name);

/* Shows the recording that -d names, and returns the status to exit with. */
int reading_run(struct options *options, const struct view *view);
