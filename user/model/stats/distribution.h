/* The spread of many durations, in memory that does not grow with their number. */
#pragma once

#include <stdint.h>

#define DISTRIBUTION_OCTAVES 57

/* A zeroed one is empty. */
struct distribution {
	uint64_t count;
	double mean, squares; /* the sum of the squared distances from the mean */
	uint64_t *octaves[DISTRIBUTION_OCTAVES]; /* each a row of counts, or NULL */
};

void distribution_add(struct distribution *distribution, uint64_t duration);
void distribution_free(struct distribution *distribution);

/* The smallest duration that so many percent do not exceed: exact below 256, else within 0.4%. */
uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent);

/* The standard deviation, in hundredths of a percent of the mean. */
uint64_t distribution_deviation(const struct distribution *distribution);
