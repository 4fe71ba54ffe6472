/*
 * Turns samples into a recording of calls, so that the filters and the views of calls serve them
 * too. Each becomes one nest of calls that lasts for its period, and is moved later if it would
 * overlap the one before. The sample itself, without frames, lies in the innermost call.
 */
#pragma once

#include "user/model/trace.h"

/* The names of frames that are no functions begin with a bracket, and have the address 0. */
#define UNKNOWN_FRAME_PREFIX "[unknown"

/* Returns the new recording's descriptor, or a negative errno. The trace needs TOPIC_SAMPLE. */
int sample_calls_write(struct trace *trace);
