#include "user/record/tasks/process.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/alterations.h"
#include "user/record/host/closer.h"
#include "user/record/host/loader.h"
#include "user/record/host/memory_map.h"
#include "user/record/host/shadow_stack.h"

bool areas_leave_trampoline(const area_vec *areas, uint64_t *address, uint64_t *sp)
{
	vec_each(area, areas)
		if (area->address && patches_find_origin(&area->binary->patches, area->address,
							 area->bias, address, sp))
			return true;
	return false;
}

struct process *process_create(struct binaries *binaries, struct bpf_session *bpf, uint32_t id,
			       pid_t visible_id)
{
	struct process process = { id, visible_id, binaries, bpf };

	return duplicate(&process, sizeof(process));
}

void process_forget_places(struct process *process)
{
	vec_each(address, &process->answered)
		bpf_session_withdraw_answer(process->bpf,
					    (struct question){ process->id, *address });
	vec_free(&process->answered);
	table_clear(&process->places, free);
	table_clear(&process->own_exits, NULL);
}

static void detach_all(struct process *process)
{
	vec_each(attachment, &process->attachments)
		attachment_free(attachment);
	vec_free(&process->attachments);
}

void process_exec(struct process *process, bool new_leader)
{
	process_forget_places(process);
	if (process->bpf)
		bpf_session_set_code(process->bpf, process->id, NULL, NULL);
	vec_free(&process->areas);
	process->unknown = process->has_image = process->is_altered = false;
	vec_free(&process->mappings);
	process->leaderless = false;
	process->lost_probes = NULL;
	if (new_leader) {
		detach_all(process);
		closer_wait(); /* or they would be hit along with the new ones */
	}
}

void process_free(struct process *process)
{
	process_exec(process, false);
	detach_all(process);
	free(process);
}

struct attachment *process_attachment(struct process *process, const struct binary *binary)
{
	if (binary->everywhere)
		return binary->everywhere;
	vec_each(attachment, &process->attachments)
		if (attachment->binary == binary)
			return attachment;
	return NULL;
}

int process_attach(struct process *process, struct binary *binary)
{
	struct attachment *attachment = process_attachment(process, binary);

	if (!attachment && process->leaderless && binary->groups.count)
		return fail(ESRCH, "%s was loaded after the main thread had ended",
			    binary->module->name);
	if (!attachment) {
		vec_push(&process->attachments, { binary, process->binaries, process->bpf,
						  process->visible_id, process->lineage });
		attachment = vec_last(&process->attachments);
	}
	return attachment_add_all(attachment);
}

const struct mapping *process_mapping(const struct process *process, uint64_t address)
{
	const struct mapping *mapping = vec_floor(&process->mappings, address);

	return mapping && address < mapping->end ? mapping : NULL;
}

uint64_t process_bias(const struct process *process, const struct binary *binary)
{
	vec_each(mapping, &process->mappings)
		if (mapping->binary == binary)
			return mapping->bias;
	return 0;
}

bool process_has_probes_in(const struct process *process, const struct mapping *mapping)
{
	const struct binary *binary = mapping->binary;

	return process->bpf && binary && (binary->groups.count || binary->extras.count);
}

static void add_range(struct code_ranges *code, int *count, const struct mapping *mapping)
{
	if (*count < MAX_CODE_RANGES)
		code->ranges[(*count)++].start = mapping->start;
	code->ranges[*count - 1].size = mapping->end - code->ranges[*count - 1].start;
}

/* The last range of probed code grows to cover all that are left over. */
static void publish_code(struct process *process)
{
	struct code_ranges known = { 0 }, probed = { 0 };
	int known_count = 0, probed_count = 0;

	vec_each(mapping, &process->mappings) {
		const struct plan *plan = mapping->binary ? mapping->binary->plan : NULL;

		if (plan && plan->covers_module && !plan->has_opaque_code &&
		    known_count < MAX_CODE_RANGES)
			add_range(&known, &known_count, mapping);
		if (process_has_probes_in(process, mapping))
			add_range(&probed, &probed_count, mapping);
	}
	if (process->bpf)
		bpf_session_set_code(process->bpf, process->id, &known, &probed);
}

static int adopt(struct process *process, const struct mapping *mapping, uint64_t time)
{
	if (!mapping->binary)
		return 0;
	if (mapping->binary->plan)
		vec_push(&process->binaries->catalog->mappings,
			 { time, mapping->bias, process->visible_id,
			   mapping->binary->catalog_module });
	return process->bpf ? process_attach(process, mapping->binary) : 0;
}

void process_copy(struct process *process, const struct process *parent)
{
	process->mappings.count = process->areas.count = 0;
	vec_append(&process->mappings, parent->mappings.items, parent->mappings.count);
	vec_append(&process->areas, parent->areas.items, parent->areas.count);
	process->unknown = parent->unknown;
	process->lost_probes = parent->lost_probes;
	process->signal_return = parent->signal_return;
	process->lineage = parent->lineage + 1 + process->id % 32;
	process->has_image = true;
}

int process_inherit(struct process *process, const struct process *parent, uint64_t time)
{
	int status = 0;

	process_copy(process, parent);
	publish_code(process);
	vec_each(mapping, &process->mappings)
		status = adopt(process, mapping, time) ?: status;
	return status;
}

void process_assume(struct process *process, struct binary *program, uint64_t code, uint64_t time)
{
	const struct segment *first = NULL;

	process->mappings.count = 0;
	vec_each(segment, &program->module->segments) {
		uint64_t bias, start;

		if (!segment->executable)
			continue;
		first = first ?: segment;
		bias = code - first->address;
		start = bias + segment->address;
		vec_push(&process->mappings,
			 { start, start + segment->size, bias, program->identity.st_ino, program });
		adopt(process, vec_last(&process->mappings), time);
	}
	catalog_add_image(process->binaries->catalog, time, process->visible_id,
			  program->module->path);
	process->has_image = true;
}

static bool is_executable_of(pid_t task, int fd)
{
	struct stat file, executable;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", task);
	return !fstat(fd, &file) && !stat(path, &executable) && file.st_dev == executable.st_dev &&
	       file.st_ino == executable.st_ino;
}

/* A process that is attached to may have run for long. Code that it has changed counts as unknown.
 */
static int check_unaltered(struct process *process, pid_t task, const struct region *region,
			   struct mapping *mapping)
{
	const struct binaries *binaries = process->binaries;
	const struct binary *binary = mapping->binary;
	uint64_t address;

	if (!target_spec_is_given(&binaries->selection->target) ||
	    (!binary->groups.count && !binary->extras.count) ||
	    (!binaries->admits_slowly && process_attachment(process, binary)))
		return 0;
	address = alterations_find(task, region, binary->module, mapping->bias);
	if (!address)
		return 0;
	mapping->binary = NULL;
	if (process->is_altered) /* which has been said */
		return 0;
	process->is_altered = binary->is_program;
	return fail(EBUSY,
		    "%s gets no probes in process %d: its code has been patched in memory, "
		    "first at 0x%" PRIx64,
		    binary->module->name, process->visible_id, address);
}

static int tell_of_move(const struct process *process, const char *name)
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

/* A binary is named once, at the first of the pieces that are left of it. */
static int check_whole(struct process *process, const region_vec *regions, struct mapping *mapping)
{
	const struct binary *binary = mapping->binary;

	if (process->lost_probes || !process_has_probes_in(process, mapping) ||
	    !is_partly_moved(regions, mapping))
		return 0;
	mapping->binary = NULL;
	vec_each(earlier, &process->mappings)
		if (earlier->inode == mapping->inode)
			return 0;
	return binary->plan ? tell_of_move(process, binary->module->name) : 0;
}

int process_check_unmoved(const struct process *process, pid_t task, uint64_t code)
{
	const struct mapping *mapping = process_mapping(process, code);

	if (process->has_image || !mapping || mapping->binary || memory_map_is_denied(task))
		return 0;
	return tell_of_move(process, "the program");
}

bool process_is_as_scanned(const struct process *process, pid_t task)
{
	region_vec regions = memory_map_read(task);
	bool is_same = true;

	vec_each(mapping, &process->mappings) {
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
	bool is_program;
	int status;

	if (fd < 0)
		return miss_file(process, task, region);
	is_program = is_executable_of(task, fd);
	if (is_program || !process->has_image)
		loader_command_review(task, fd, region->path, &is_program);
	if (is_program && !process->has_image)
		catalog_add_image(process->binaries->catalog, time, process->visible_id,
				  region->path);
	process->has_image |= is_program;
	status = binaries_open(process->binaries, fd, region->path, is_program, &binary);
	if (!status && region_find_bias(region, binary->module, &mapping->bias)) {
		mapping->binary = binary;
		return check_unaltered(process, task, region, mapping);
	}
	if (!is_program &&
	    !selection_picks_in(process->binaries->selection, text_file_name(region->path), false))
		return 0;
	return status;
}

static bool is_mapped(const struct process *process, const struct binary *binary)
{
	vec_each(mapping, &process->mappings)
		if (mapping->binary == binary)
			return true;
	return false;
}

/* Probes outlive an unloaded library, to be ready for the next time; but not a rewritten one. */
static void detach_stale(struct process *process)
{
	for (size_t i = process->attachments.count; i--;) {
		struct attachment *attachment = &process->attachments.items[i];

		if (is_mapped(process, attachment->binary) || !binary_is_stale(attachment->binary))
			continue;
		attachment_free(attachment);
		vec_remove(&process->attachments, attachment);
		closer_wait();
	}
}

/* The answer must not change while the program runs, or its files would be planned twice. */
static bool may_have_shadow_stack(const struct process *process, pid_t task)
{
	vec_each(mapping, &process->mappings)
		if (mapping->binary && mapping->binary->is_program)
			return mapping->binary->module->has_shadow_stack;
	return shadow_stack_in_process(task);
}

int process_scan(struct process *process, pid_t task, uint64_t time)
{
	region_vec regions = memory_map_read(task);
	typeof(process->mappings) old = process->mappings;
	size_t kept = 0;
	int status = 0;

	if (!regions.count)
		return 0;
	detach_stale(process);
	process->binaries->for_shadow_stack = may_have_shadow_stack(process, task);
	memset(&process->mappings, 0, sizeof(process->mappings));
	process->signal_return = memory_map_signal_return(&regions);
	vec_each(region, &regions) {
		struct mapping mapping = { region->start, region->end, .inode = region->inode };
		const struct mapping *known = vec_find(&old, region->start);

		if (known && known->inode == region->inode) {
			mapping.bias = known->bias;
			mapping.binary = known->binary;
			kept++;
		} else {
			status = identify(process, task, region, time, &mapping)  ?:
					 check_whole(process, &regions, &mapping) ?:
					 adopt(process, &mapping, time)		  ?:
										    status;
		}
		vec_push(&process->mappings, mapping);
	}
	if (kept < old.count)
		process_forget_places(process);
	publish_code(process);
	memory_map_free(&regions);
	vec_free(&old);
	return status;
}
