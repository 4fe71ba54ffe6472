#include "user/record/engines/bpf/calibration.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "arch/process.h"
#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/engines/bpf/probes.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/memory_map.h"

#define ROUNDS 9
#define CALLS 32

/* One for each class of instruction, and a last one for a uretprobe on an emulated one. */
#define SAMPLES (PROBE_REFUSED + 1)

static uint32_t median_cost(void (*function)(void))
{
	uint64_t costs[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start = clock_now();

		for (int call = 0; call < CALLS; call++)
			function();
		costs[round] = (clock_now() - start) / CALLS;
	}
	qsort(costs, ROUNDS, sizeof(*costs), compare_keys);
	return costs[ROUNDS / 2];
}

static int probe_samples(struct bpf_session *bpf, struct probe_link *links[2])
{
	union site_cookie cookie = { .site = CALIBRATION_PROBE, .words = 1 };
	uint64_t offsets[SAMPLES], cookies[SAMPLES];
	region_vec regions = memory_map_read(getpid());
	const struct region *region = vec_floor(&regions, (uintptr_t)arch_probe_samples[0]);
	struct link_request request = { region ? memory_map_open(getpid(), region) : -1, getpid(),
					.count = SAMPLES, offsets, cookies };
	int status;

	for (int i = 0; region && i < SAMPLES; i++) {
		offsets[i] = (uintptr_t)arch_probe_samples[i] - region->start + region->offset;
		cookies[i] = cookie.value;
	}
	memory_map_free(&regions);
	if (request.file < 0)
		return fail(ENOENT, "cannot read uktrace's own file through /proc; mount /proc");
	status = bpf_session_link(bpf, &request, &links[0]);
	request.returns = true;
	request.offsets += SAMPLES - 1;
	request.count = 1;
	status = status ?: bpf_session_link(bpf, &request, &links[1]);
	close(request.file);
	return status ? fail(-status, "cannot attach a uprobe: %s",
			     kernel_explain_link_failure(status)) :
			0;
}

int calibration_run(struct bpf_session *bpf, struct probe_costs *costs)
{
	struct probe_link *links[2] = { 0 };
	int status = probe_samples(bpf, links);

	if (!status) {
		uint32_t both = median_cost(arch_probe_samples[SAMPLES - 1]);

		for (int i = 0; i < PROBE_REFUSED; i++)
			costs->instruction[i] = median_cost(arch_probe_samples[i]);
		if (both > costs->instruction[PROBE_EMULATED])
			costs->uretprobe = both - costs->instruction[PROBE_EMULATED];
	}
	for (int i = 0; i < 2; i++)
		link_close(links[i]);
	return status;
}
