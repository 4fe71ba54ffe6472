/* Measures what a hit costs on this machine, by probing the recorder itself. */
#pragma once

#include "user/plan/plan.h"
#include "user/record/host/bpf/bpf_session.h"

/* Nanoseconds. */
struct probe_costs {
	uint32_t instruction[PROBE_REFUSED + 1]; /* by enum probe_class */
	uint32_t uretprobe; /* on top of its entry probe */
};

int calibration_run(struct bpf_session *bpf, struct probe_costs *costs);

static inline uint32_t calibration_cost(const struct probe_costs *costs, const struct site *site)
{
	return site->flags & SITE_URETPROBE ? costs->uretprobe : costs->instruction[site->probe];
}
