#include "user/record/engines/bpf/capacity.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/record/engines/mcount/pool.h"
#include "user/record/host/bpf/bpf_session.h"
#include "user/record/session/program.h"

/* The kernel removes some tens of single probes a second, and each process has its own. */
#define FEW_PROBES 100
#define MOST_PROBES 1000

static size_t count_single_probes(const struct binary *binary)
{
	size_t count = 0;

	vec_each(group, &binary->groups)
		count += group->count;
	return count && !kernel_check_engine() && links_are_single() ? count : 0;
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
		binary->is_program && program_resists_runtime(binary->module) ?
			"" :
			", or start the program with --engine=mcount");
}

int capacity_open_program(struct binaries *binaries, char *const *command, char **path,
			  struct binary **binary)
{
	struct selection *selection = binaries->selection;
	bool is_free = selection->engine == ENGINE_AUTO && selection->style == PROBES_PLANNED;
	int status = program_open(binaries, command, path, binary);

	if (status)
		return status;
	if (!is_free || count_single_probes(*binary) <= FEW_PROBES ||
	    program_resists_runtime((*binary)->module) ||
	    pool_lacks_runtime(selection->runtime_folder))
		return capacity_check(*binary);
	binaries_free(binaries);
	catalog_free(binaries->catalog);
	free(*path);
	*binaries = (struct binaries){ selection, binaries->catalog };
	selection->engine = ENGINE_MCOUNT;
	catalog_add_fact(
		binaries->catalog, "note",
		"the mcount engine was chosen, since the kernel has no uprobe_multi links");
	return program_open(binaries, command, path, binary);
}
