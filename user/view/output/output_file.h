/* The file that -o names, or else standard output. */
#pragma once

#include "user/view/output/output.h"

/* Returns a descriptor or a negative errno. It never overwrites a recording. */
int output_file_open(const struct output_style *style);

/* Returns `status`, or the failure to close. After either, no half-written file is left. */
int output_file_close(const struct output_style *style, int fd, int status);
