/* Options that are valid for the command, but have no effect with the others that were given. */
#pragma once

#include "user/cli/options/options.h"

/* Warns of them on stderr. They are no errors, since scripts written for uftrace have them. */
void unused_options_mention(const struct options *options);
