#include "user/record/engines/bpf/new_code.h"

#include <errno.h>
#include <inttypes.h>

#include "user/base/error.h"
#include "user/record/engines/bpf/prober.h"
#include "user/record/host/modified_code.h"

/* A process that is attached to may have patched its code. That then counts as unknown. */
static int check_unmodified(struct process *process, pid_t task, const struct region *region,
			    struct mapping *mapping)
{
	const struct prober *prober = prober_of(process);
	const struct binary *binary = mapping->binary;
	uint64_t address;

	if (!prober->attaches || !mapping_has_probes(mapping) ||
	    (prober->probes.has_admitted && process_attachment(process, binary)))
		return 0;
	address = modified_code_find(task, region, binary->module, mapping->bias);
	if (!address)
		return 0;
	mapping->binary = NULL;
	if (probed_process(process)->is_modified) /* already reported */
		return 0;
	probed_process(process)->is_modified = binary->is_program;
	return fail(EBUSY,
		    "%s gets no probes in process %d: its code has been patched in memory, "
		    "first at 0x%" PRIx64,
		    binary->module->name, process->visible_id, address);
}

static int report_move(const struct process *process, const char *name)
{
	return fail(EBUSY,
		    "%s gets no probes in process %d: it has moved its code, as for huge pages, to "
		    "memory that cannot be probed; --sample still shows where it runs",
		    name, process->visible_id);
}

/* Whether some of a binary's code has been replaced by other memory. */
static bool is_partly_moved(const region_vec *regions, const struct mapping *mapping)
{
	vec_each(segment, &mapping->binary->module->segments) {
		uint64_t start = mapping->bias + segment->address;

		vec_each(region, regions)
			if (segment->executable && region->inode != mapping->inode &&
			    region->start < start + segment->size && start < region->end)
				return true;
	}
	return false;
}

/* Leaves a partly moved binary unprobed. Only its first remaining mapping reports that. */
static int check_whole(struct process *process, const region_vec *regions, struct mapping *mapping)
{
	const struct binary *binary = mapping->binary;

	if (!binary || probed_process(process)->lost_probes || !mapping_has_probes(mapping) ||
	    !is_partly_moved(regions, mapping))
		return 0;
	mapping->binary = NULL;
	vec_each(earlier, &process->space.mappings)
		if (earlier->inode == mapping->inode)
			return 0;
	return binary->plan ? report_move(process, binary->module->name) : 0;
}

int new_code_probe(struct process *process, pid_t task, const region_vec *regions,
		   const struct region *region, struct mapping *mapping)
{
	int status = check_unmodified(process, task, region, mapping) ?:
			     check_whole(process, regions, mapping);

	return mapping->binary ? process_attach(process, mapping->binary) : status;
}

/* Scans twice, since libraries may be loaded during the first, before the loader has its probe. */
void new_code_scan_program(struct task *task, uint64_t code)
{
	struct process *process = task->process;
	struct prober *prober = prober_of(process);
	const struct mapping *mapping;

	prober_scan(task);
	prober_scan(task);
	mapping = space_mapping(&process->space, code);
	if (!process->has_image && mapping && !mapping->binary &&
	    !memory_map_is_denied(task->visible_id))
		tasks_mark_failure(prober->tasks, task, report_move(process, "the program"));
	if (!prober->system_wide || probed_process(process)->is_modified ||
	    (mapping && mapping->binary == prober->system_wide))
		return;
	process_assume(process, prober->system_wide, code, task->track.time);
	process_attach(process, prober->system_wide);
}
