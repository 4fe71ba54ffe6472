#include "user/record/tasks/process.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/frames/returns.h"
#include "user/record/frames/stacks.h"
#include "user/record/host/loader.h"
#include "user/record/host/proc.h"
#include "user/record/host/shadow_stack.h"
#include "user/record/tasks/capture.h"

struct process *process_create(struct binaries *binaries, uint32_t id, pid_t visible_id)
{
	const struct instrumenter *instrumenter = binaries->instrumenter;
	struct process *process =
		allocate_zeroed(1, instrumenter->process_size ?: sizeof(*process));

	*process = (struct process){ { binaries->selection, binaries->catalog,
				       instrumenter->return_prober },
				     id,
				     visible_id,
				     binaries };
	return process;
}

void process_forget_places(struct process *process)
{
	capture_note(process->binaries->capture, CAPTURE_FORGET_PLACES, &process->space, 0);
	returns_forget(&process->space);
}

void process_exec(struct process *process)
{
	process_forget_places(process);
	process->space.mappings.count = process->space.areas.count = 0;
	process->is_unknown = process->has_image = process->leaderless = false;
}

void process_free(struct process *process)
{
	capture_note(process->binaries->capture, CAPTURE_FREE_SPACE, &process->space, 0);
	stacks_free_fibers(&process->space);
	space_free(&process->space);
	memory_map_free(&process->life.libraries);
	free(process->life.path);
	free(process);
}

void process_list_mapping(struct process *process, const struct mapping *mapping, uint64_t time)
{
	if (mapping->binary && mapping->binary->plan)
		vec_push(&process->binaries->catalog->mappings,
			 { time, mapping->bias, process->visible_id,
			   mapping->binary->catalog_module });
}

void process_copy(struct process *process, const struct process *parent)
{
	struct address_space *space = &process->space;

	space->mappings.count = space->areas.count = 0;
	vec_append(&space->mappings, parent->space.mappings.items, parent->space.mappings.count);
	vec_append(&space->areas, parent->space.areas.items, parent->space.areas.count);
	space->signal_return = parent->space.signal_return;
	space->vdso = parent->space.vdso;
	process->is_unknown = parent->is_unknown;
	process->has_image = true;
}

void process_inherit(struct process *process, const struct process *parent, uint64_t time)
{
	process_copy(process, parent);
	vec_each(mapping, &process->space.mappings)
		process_list_mapping(process, mapping, time);
}

void process_assume(struct process *process, struct binary *program, uint64_t code, uint64_t time)
{
	const struct segment *first = NULL;

	process->space.mappings.count = 0;
	vec_each(segment, &program->module->segments) {
		uint64_t bias, start;

		if (!segment->executable)
			continue;
		first = first ?: segment;
		bias = code - first->address;
		start = bias + segment->address;
		vec_push(&process->space.mappings,
			 { start, start + segment->size, bias, program->identity.st_ino, program });
		process_list_mapping(process, vec_last(&process->space.mappings), time);
	}
	catalog_add_image(process->binaries->catalog, time, process->visible_id,
			  program->module->path);
	process->has_image = true;
}

bool process_is_as_scanned(const struct process *process, pid_t task)
{
	region_vec regions = memory_map_read(task);
	bool is_same = true;

	vec_each(mapping, &process->space.mappings) {
		const struct region *region = vec_floor(&regions, mapping->start);

		if (mapping->binary && (!region || region->end <= mapping->start ||
					(region->inode && region->inode != mapping->inode)))
			is_same = false;
	}
	memory_map_free(&regions);
	return is_same;
}

static int miss_file(const struct process *process, pid_t task, const struct region *region)
{
	struct selection *selection = process->binaries->selection;
	char byte;

	if (!region->inode || !selection_picks_in(selection, text_file_name(region->path), false) ||
	    (!memory_map_peek(task, region->start, &byte, 1) && errno != EPERM))
		return 0;
	return fail(EACCES,
		    "cannot open %s as process %d has it, so its calls are missing; "
		    "a deleted or replaced file needs CAP_CHECKPOINT_RESTORE, or sudo",
		    region->path, process->visible_id);
}

/* Any file may be mapped as code, so it is a failure only if it was to be traced. */
static int identify(struct process *process, pid_t task, const struct region *region, uint64_t time,
		    struct mapping *mapping)
{
	int fd = region->inode ? memory_map_open(task, region) : -1;
	struct binary *binary;
	struct stat file;
	bool is_program;
	int status;

	if (fd < 0)
		return miss_file(process, task, region);
	is_program = !fstat(fd, &file) && proc_runs(task, &file);
	if (is_program || !process->has_image)
		loader_command_review(task, fd, region->path, &is_program);
	if (is_program && !process->has_image)
		catalog_add_image(process->binaries->catalog, time, process->visible_id,
				  region->path);
	process->has_image |= is_program;
	status = binaries_open(process->binaries, fd, region->path, is_program, &binary);
	if (!status && region_find_bias(region, binary->module, &mapping->bias)) {
		mapping->binary = binary;
		return 0;
	}
	if (!is_program &&
	    !selection_picks_in(process->binaries->selection, text_file_name(region->path), false))
		return 0;
	return status;
}

struct binary *process_program(const struct process *process)
{
	vec_each(mapping, &process->space.mappings)
		if (mapping->binary && mapping->binary->is_program)
			return mapping->binary;
	return NULL;
}

void process_add_runtime(struct process *process, struct binary *runtime, uint64_t start,
			 uint64_t end, uint64_t bias)
{
	struct mapping *known = vec_find(&process->space.mappings, start);
	struct mapping mapping = { start, end, bias, 0, runtime };

	if (known)
		*known = mapping;
	else
		vec_push(&process->space.mappings, mapping);
	vec_sort_by_key(&process->space.mappings);
}

/* The answer must not change while the program runs, or its files would be planned twice. */
static bool may_have_shadow_stack(const struct process *process, pid_t task)
{
	const struct binary *program = process_program(process);

	return program ? program->module->has_shadow_stack : shadow_stack_in_process(task);
}

static bool is_loaded(const region_vec *regions, const struct mapping *mapping)
{
	const struct module *module = mapping->binary->module;

	vec_each(region, regions)
		if (region->inode == mapping->inode && region->start - mapping->bias < module->end)
			return true;
	return mapping->binary->is_program;
}

/* A loaded file's code stays its own while it is unmapped, since a copy is about to replace it. */
static void keep_holes(struct process *process, const region_vec *regions,
		       const struct mapping *old)
{
	const struct region *same = vec_find(regions, old->start);
	struct mapping hole = *old;

	if ((same && same->end >= old->end) || !is_loaded(regions, old))
		return;
	vec_each(region, regions) {
		if (region->end <= hole.start || region->start >= old->end)
			continue;
		hole.end = region->start;
		if (hole.start < hole.end)
			vec_push(&process->space.mappings, hole);
		hole.start = region->end;
	}
	hole.end = old->end;
	if (hole.start < hole.end)
		vec_push(&process->space.mappings, hole);
}

int process_scan(struct process *process, pid_t task, uint64_t time)
{
	const struct instrumenter *instrumenter = process->binaries->instrumenter;
	region_vec regions = memory_map_read(task);
	typeof(process->space.mappings) old = process->space.mappings;
	size_t kept = 0;
	int status = 0;

	if (!regions.count)
		return 0;
	process->binaries->for_shadow_stack = may_have_shadow_stack(process, task);
	memset(&process->space.mappings, 0, sizeof(old));
	process->space.signal_return = memory_map_signal_return(&regions);
	vec_each(region, &regions) {
		struct mapping mapping = { region->start, region->end, .inode = region->inode };
		const struct mapping *known = vec_find(&old, region->start);

		if (region_is_vdso(region))
			process->space.vdso = region->start;
		if (known && known->inode == region->inode) {
			mapping.bias = known->bias;
			mapping.binary = known->binary;
			kept++;
		} else {
			status = identify(process, task, region, time, &mapping) ?: status;
			if (mapping.binary && instrumenter->instrument)
				status =
					instrumenter->instrument(process, task, &regions, region, &mapping) ?:
						status;
			process_list_mapping(process, &mapping, time);
		}
		vec_push(&process->space.mappings, mapping);
	}
	vec_each(mapping, &old)
		if (mapping->binary)
			keep_holes(process, &regions, mapping);
	vec_sort_by_key(&process->space.mappings);
	if (kept < old.count)
		process_forget_places(process);
	memory_map_free(&regions);
	vec_free(&old);
	return status;
}
