/* Prints replay's graph while the recording is made. A slow reader never holds the recorder up. */
#pragma once

#include "user/cli/options/options.h"
#include "user/record/tasks/observer.h"

struct streaming;

/* The option, among those for replay, that needs the whole recording; or NULL. */
const char *streaming_obstacle(const struct options *options);

/* Adds its observer. The options are prepared for replay, and must outlast it. */
struct streaming *streaming_create(const struct options *options, observer_vec *observers);

/* Waits for the output, and frees. Returns `status`, or if that is 0, any write error. */
int streaming_finish(struct streaming *streaming, int status);
