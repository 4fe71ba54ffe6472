/* What the commands that show a recording share. */
#pragma once

#include "user/cli/options/options.h"

#define FORMAT_BIT(format) (1U << (format))
#define TEXT_FORMATS (FORMAT_BIT(FORMAT_NORMAL) | FORMAT_BIT(FORMAT_HTML))

/* Fails unless --format is one of these. Parses `fields`, as -f gives them, for the view. */
int reading_prepare(struct options *options, const struct view *view, const char *fields,
		    unsigned formats);

/* These prepare the options for a command, and choose its view. */
int replay_prepare(struct options *options, const struct view **view);
int report_prepare(struct options *options, const struct view **view);

/* Shows the recording at `fd`, which messages call `name`. Returns 0 or a negative errno. */
int reading_show(const struct options *options, const struct view *view, int fd, const char *name);

/* Shows the recording that -d names, unless `status` is a failure. Returns the exit status. */
int reading_run(struct options *options, const struct view *view, int status);
