/* Options that the command has, but that do nothing beside the others that were given. */
#pragma once

#include "user/cli/options/options.h"

/* Says so on stderr. They are no errors, since scripts that were written for uftrace have them. */
void unused_options_mention(const struct options *options);
