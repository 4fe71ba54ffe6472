#include "user/record/engines/bpf/capacity.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/record/engines/bpf/probes.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/bpf/links.h"
#include "user/record/host/loader.h"

/* The kernel removes some tens of single probes a second, and each process has its own. */
#define FEW_PROBES 100
#define MOST_PROBES 1000

static size_t count_single_probes(const struct binary *binary)
{
	size_t count = 0;

	vec_each(group, &probed_binary(binary)->groups)
		count += group->count;
	return count && !kernel_check_uprobes() && links_are_single() ? count : 0;
}

int capacity_check(const struct binary *binary)
{
	size_t count = count_single_probes(binary);

	if (count <= MOST_PROBES)
		return 0;
	return fail(
		E2BIG,
		"%s needs %zu probes, but a kernel without uprobe_multi links is too slow for more than %d; choose functions with -P, or with -F and -D%s",
		binary->module->name, count, MOST_PROBES,
		binary->is_program && loader_preload_obstacle(binary->module) ?
			"" :
			", or start the program with --engine=mcount");
}

bool capacity_is_slow(const struct binary *binary)
{
	return count_single_probes(binary) > FEW_PROBES;
}
