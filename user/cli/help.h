/* What uktrace says about itself. Both return 0 or a negative errno. */
#pragma once

#include "user/view/output.h"

int help_print(const struct output_style *style);
int help_print_version(void);
