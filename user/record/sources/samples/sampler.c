#include "user/record/sources/samples/sampler.h"

#include <errno.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/host/bpf/bpf_session.h"
#include "user/record/host/perf_rings.h"
#include "user/record/host/proc.h"
#include "user/record/sources/samples/code_maps.h"
#include "user/record/sources/samples/stack_namer.h"
#include "user/record/tasks/tasks.h"
#include "user/symbols/functions.h"

#define RING_SIZE (16 << 20)

/* A sample takes its whole room in the ring, so at high rates less of the stack is copied. */
#define STACK_BYTES_A_SECOND (32 << 20)
#define LARGEST_STACK (60 << 10)
#define SMALLEST_STACK (4 << 10)

/* A record of the sampler's own, with a process's trampolines. */
#define RECORD_AREAS PERF_RECORD_MAX

/* Records of different processors must be put in order before the mappings make sense. */
struct kept_record {
	uint64_t time;
	struct perf_event_header header;
	uint32_t process, task;
	byte_vec body;
};

struct sampler {
	struct tasks *tasks;
	struct catalog *catalog;
	uint32_t rate;
	bool is_user_only, is_following;
	struct perf_rings rings;
	MERGE(struct kept_record) records;
	struct code_maps maps;
	pid_t process; /* whose stack is being walked */
	struct stack_namer namer;
	struct table signatures; /* by task; see stack_namer.h */
	uint64_t throttles;
};

static const char *path_at(void *source, uint64_t address)
{
	const struct sampler *sampler = source;
	const struct code_piece *piece = code_maps_find(&sampler->maps, sampler->process, address);

	return !piece ? NULL : *piece->file->path ? piece->file->path : "//anon";
}

/* If BPF is there when attaching, user_stacks.h takes the samples. */
static int open_source(struct tasks *tasks, struct bpf_session *bpf, void **source)
{
	const struct selection *selection = tasks->binaries->selection;
	struct sampler sampler = { tasks, tasks->binaries->catalog, selection->events.sample_rate,
				   .rings = { RING_SIZE, false, selection->target.no_children },
				   .namer = { tasks->binaries->catalog, path_at } };

	if (sampler.rate &&
	    !(bpf_session_has_uprobes(bpf) && target_spec_is_given(&selection->target)))
		*source = duplicate(&sampler, sizeof(sampler));
	return 0;
}

static int add_event(struct sampler *sampler, pid_t task, bool before_exec)
{
	uint32_t stack = STACK_BYTES_A_SECOND / sampler->rate & ~7U;
	struct perf_event_attr attributes = {
		PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = SECOND / sampler->rate,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
			       PERF_SAMPLE_STACK_USER,
		.sample_regs_user = arch_perf_register_mask,
		.sample_stack_user = MIN(MAX(stack, SMALLEST_STACK), LARGEST_STACK),
		.exclude_kernel = sampler->is_user_only,
		.exclude_hv = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
	};

	return perf_rings_add(&sampler->rings, attributes, task, before_exec);
}

static int fail_to_sample(int code)
{
	return fail(code, "cannot sample: %s; %s", strerror(code),
		    code == EACCES || code == EPERM ?
			    "that needs kernel.perf_event_paranoid at 2 or less, or sudo" :
		    code == ENOMEM ? "raise `ulimit -l`, or use sudo" :
				     "the kernel must have perf events");
}

static int follow(void *source, pid_t task, bool before_exec)
{
	struct sampler *sampler = source;
	int status = add_event(sampler, task, before_exec);
	pid_t process;

	if (status == -EACCES && !sampler->is_following) {
		sampler->is_user_only = true;
		status = add_event(sampler, task, before_exec);
	}
	if (status)
		return status == -ESRCH && !before_exec ? 0 : fail_to_sample(-status);
	process = before_exec ? 0 : (pid_t)proc_status_number(task, "Tgid:", 10);
	if (process)
		code_maps_scan(&sampler->maps, process, task);
	if (sampler->is_following)
		return 0;
	sampler->is_following = true;
	samples_note_clock(sampler->catalog, SECOND / sampler->rate, sampler->is_user_only);
	return 0;
}

/* A sample's size without the unused part of its stack copy. Its last word says what is used. */
static size_t useful_size(struct scanner body)
{
	struct scanner rest = body;
	uint64_t room, used;

	scan_part(&rest, scan_fixed(&rest, 8) ? UNWIND_REGISTERS * sizeof(uint64_t) : 0);
	room = scan_fixed(&rest, 8);
	scan_part(&rest, room);
	used = scan_fixed(&rest, 8);
	return room && used <= room ? scan_left(&body) - sizeof(used) - (room - used) :
				      scan_left(&body);
}

static void keep(void *source, const struct perf_event_header *header, struct scanner body)
{
	bool is_sample = header->type == PERF_RECORD_SAMPLE;
	struct sampler *sampler = source;
	struct perf_sample_id stamp;

	if (scan_left(&body) < sizeof(stamp))
		return;
	memcpy(&stamp, is_sample ? body.at : body.end - sizeof(stamp), sizeof(stamp));
	scan_part(&body, is_sample ? sizeof(stamp) : 0);
	vec_push(&sampler->records, { stamp.time, *header, stamp.process, stamp.task });
	vec_append(&vec_last(&sampler->records)->body, body.at,
		   is_sample ? useful_size(body) : scan_left(&body));
}

/* Queues a process's trampolines, so that they take effect in order with perf's records. */
static void see_code(void *source, struct process *process)
{
	struct sampler *sampler = source;

	if (!process->space.areas.count)
		return;
	vec_push(&sampler->records, { clock_now(), { RECORD_AREAS }, process->visible_id });
	vec_append(&vec_last(&sampler->records)->body, process->space.areas.items,
		   process->space.areas.count * sizeof(struct area));
}

static bool leave_trampoline(void *source, uint64_t *address, uint64_t *sp)
{
	const struct sampler *sampler = source;

	return code_maps_leave_trampoline(&sampler->maps, sampler->process, address, sp);
}

static struct module *locate(void *source, uint64_t address, uint64_t *bias)
{
	struct sampler *sampler = source;
	const struct code_piece *piece = code_maps_find(&sampler->maps, sampler->process, address);

	if (!piece || !piece->file->module)
		return NULL;
	module_load_functions(piece->file->module, true);
	*bias = piece->bias;
	return piece->file->module;
}

/* A task that is ending has no registers, and a 32-bit one has others. */
static void walk(struct sampler *sampler, uint32_t task, struct scanner body)
{
	struct walked_process process = { sampler, locate, .leave_trampoline = leave_trampoline };
	address_vec *signatures = table_obtain(&sampler->signatures, task, sizeof(*signatures));
	bool has_registers = scan_fixed(&body, 8) == PERF_SAMPLE_REGS_ABI_64 &&
			     scan_left(&body) >= (UNWIND_REGISTERS + 1) * sizeof(uint64_t);
	struct registers registers;

	if (has_registers) {
		registers = arch_registers_from_perf(body.at);
		scan_part(&body, (UNWIND_REGISTERS + 1) * sizeof(uint64_t));
		process.stack_address = registers.values[UNWIND_STACK_POINTER];
		process.stack = body.at;
		process.stack_size = scan_left(&body);
	}
	stack_namer_walk(&sampler->namer, &process, has_registers ? &registers : NULL, signatures);
}

static void take_sample(struct sampler *sampler, const struct kept_record *record,
			side_queue *queue)
{
	struct side_event side = { .task = record->task };

	sampler->process = (pid_t)record->process;
	walk(sampler, record->task, scanner_over(record->body.items, record->body.count));
	sampler->namer.sample.in_kernel =
		(record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	side.event = stack_namer_event(&sampler->namer, TOPIC_SAMPLE, record->time);
	event_keep_values(&side.event);
	vec_push(queue, side);
}

static void take_mapping(struct sampler *sampler, const struct kept_record *record)
{
	struct mapping_record {
		uint32_t process, task;
		uint64_t start, size, offset, device, inode, generation;
		uint32_t protection, flags;
		char path[];
	} *mapping = (void *)record->body.items;

	code_maps_add(&sampler->maps, (pid_t)mapping->process, (pid_t)mapping->task,
		      &(struct region){ mapping->start, mapping->start + mapping->size,
					mapping->inode ? mapping->offset : 0, mapping->inode,
					proc_trim_path(mapping->path) });
}

static void take(struct sampler *sampler, const struct kept_record *record, side_queue *queue)
{
	const pid_t *ids = (const void *)record->body.items; /* a process, its parent, a task */

	switch (record->header.type) {
	case PERF_RECORD_SAMPLE:
		take_sample(sampler, record, queue);
		break;
	case PERF_RECORD_MMAP2:
		take_mapping(sampler, record);
		break;
	case PERF_RECORD_COMM:
		if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
			code_maps_exec(&sampler->maps, ids[0]);
		break;
	case PERF_RECORD_FORK:
		if (ids[0] == ids[1] || !sampler->rings.no_children)
			code_maps_fork(&sampler->maps, ids[0], ids[1]);
		break;
	case PERF_RECORD_EXIT:
		code_maps_exit(&sampler->maps, ids[0]);
		vec_delete(table_remove(&sampler->signatures, ids[2]));
		break;
	case RECORD_AREAS:
		code_maps_set_areas(&sampler->maps, (pid_t)record->process,
				    (const void *)record->body.items,
				    record->body.count / sizeof(struct area));
		break;
	default:
		sampler->throttles += record->header.type == PERF_RECORD_THROTTLE;
	}
}

/* A record that came while the rings were being read waits, since an earlier one may be unread. */
static void read_source(void *source, side_queue *queue)
{
	struct sampler *sampler = source;
	uint64_t now = clock_now();

	perf_rings_read(&sampler->rings, keep, sampler);
	for (struct kept_record record; merge_take(&sampler->records, now, &record);) {
		take(sampler, &record, queue);
		vec_free(&record.body);
	}
}

static void close_source(void *source)
{
	struct sampler *sampler = source;

	samples_note_losses(sampler->catalog, perf_rings_close(&sampler->rings));
	if (sampler->throttles)
		tasks_warn(
			sampler->tasks,
			"the kernel held samples back, so times are too low; give --sample a rate below kernel.perf_event_max_sample_rate");
	for (struct kept_record record; merge_take(&sampler->records, UINT64_MAX, &record);)
		vec_free(&record.body);
	vec_free(&sampler->records);
	stack_namer_free(&sampler->namer);
	table_clear(&sampler->signatures, vec_delete);
	code_maps_free(&sampler->maps);
	free(sampler);
}

const struct source_type sample_source = {
	.open = open_source,
	.follow = follow,
	.see_code = see_code,
	.read = read_source,
	.close = close_source,
};
