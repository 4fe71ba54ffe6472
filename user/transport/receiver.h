/* `uktrace recv`: keeps the recordings that `record --host` sends, in the current folder. */
#pragma once

#include "user/transport/connection.h"

/* Returns only if it fails. What happens to each sender is said on stderr. */
int receiver_run(const struct receiver_request *request);
