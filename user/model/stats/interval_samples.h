/* For `top`: processor time by function, as the samples of the current interval estimate it. */
#pragma once

#include "user/base/table.h"
#include "user/store/catalog.h"
#include "user/store/event.h"
#include "user/store/event_values/samples.h"

struct sampled_function {
	uint64_t total, self;
	uint64_t last_sample;
};

/* A zeroed one is empty. */
struct interval_samples {
	struct table functions; /* struct sampled_function, by its symbol's index among the texts */
	uint64_t count;
	struct sample sample;
};

void interval_samples_put(struct interval_samples *samples, const struct catalog *catalog,
			  const struct event *event);

/* Leaves it empty. */
void interval_samples_clear(struct interval_samples *samples);
