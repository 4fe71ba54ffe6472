/*
 * The recorder's inner loop. It does in place what the rebuilder would do for ordinary calls and
 * returns, at a fraction of the cost.
 */
#pragma once

#include "user/record/engines/mcount/decoder.h"

/* Takes such records up to the `end` of a block, from before `horizon`. Returns the first left. */
const struct hook_record *plain_records_take(const struct decoder *decoder, struct task *task,
					     const struct hook_record *record,
					     const struct hook_record *end, uint64_t horizon);
