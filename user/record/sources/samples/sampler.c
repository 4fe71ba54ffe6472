#include "user/record/sources/samples/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/host/perf_rings.h"
#include "user/record/host/proc.h"
#include "user/record/sources/samples/code_maps.h"
#include "user/record/tasks/tasks.h"
#include "user/store/event_values/samples.h"
#include "user/symbols/functions.h"
#include "user/symbols/stack_walk.h"

#define RING_SIZE (16 << 20)
#define MOST_FRAMES 512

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
	stack_frame_vec frames;
	struct sample sample;
	struct value_builder builder;
	uint64_t throttles;
};

static int open_source(struct tasks *tasks, struct bpf_session *bpf __attribute__((unused)),
		       void **source)
{
	struct sampler sampler = { tasks, tasks->binaries->catalog,
				   tasks->binaries->selection->events.sample_rate,
				   .rings = { RING_SIZE,
					      tasks->binaries->selection->target.executable,
					      tasks->binaries->selection->target.no_children } };

	if (sampler.rate)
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
	catalog_add_number(sampler->catalog, PROPERTY_SAMPLE_PERIOD, SECOND / sampler->rate);
	catalog_add_fact(sampler->catalog, "sample period", "%" PRIu64 " ns",
			 (uint64_t)(SECOND / sampler->rate));
	catalog_add_fact(sampler->catalog, FACT_SAMPLE_CLOCK, "%s",
			 sampler->is_user_only ? "user time only" : "user and system time");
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

static uint32_t text_of_file(struct sampler *sampler, struct code_file *file)
{
	if (file->text)
		return file->text;
	file->text = catalog_add_text(sampler->catalog, *file->path ? file->path : "//anon") + 1;
	if (!file->module)
		return file->text;
	vec_each(segment, &file->module->segments) {
		struct catalog_property code = { PROPERTY_SAMPLE_SEGMENT, segment->address,
						 segment->address + segment->size, file->path };

		if (!segment->executable)
			continue;
		catalog_add_property(sampler->catalog, code);
		catalog_add_fact(sampler->catalog, "sample segment",
				 "0x%" PRIx64 "-0x%" PRIx64 " %s", code.number, code.end,
				 file->path);
	}
	return file->text;
}

static struct sample_frame name_frame(struct sampler *sampler, const struct stack_frame *frame)
{
	const struct code_piece *piece = code_maps_find(&sampler->maps, sampler->process,
							frame->address - !frame->interrupted);
	struct sample_frame named = { piece ? text_of_file(sampler, piece->file) : 0 };
	uint32_t index = frame->module ?
				 module_function_at(frame->module, stack_frame_place(frame)) :
				 NO_FUNCTION;
	const struct function *function;

	if (index == NO_FUNCTION)
		return named;
	function = &frame->module->functions.items[index];
	named.symbol = catalog_add_text(sampler->catalog, function->name) + 1;
	named.address = function->address;
	return named;
}

/* A task that is ending has no registers, and a 32-bit one has others. */
static void walk(struct sampler *sampler, struct scanner body)
{
	struct walked_process process = { sampler, locate, .leave_trampoline = leave_trampoline };
	struct sample *sample = &sampler->sample;
	struct registers registers;

	sample->frames.count = sampler->frames.count = sample->address = 0;
	sample->is_cut = true;
	sample->kept = UINT32_MAX;
	if (scan_fixed(&body, 8) != PERF_SAMPLE_REGS_ABI_64 ||
	    scan_left(&body) < (UNWIND_REGISTERS + 1) * sizeof(uint64_t))
		return;
	registers = arch_registers_from_perf(body.at);
	scan_part(&body, (UNWIND_REGISTERS + 1) * sizeof(uint64_t));
	process.stack_address = registers.values[UNWIND_STACK_POINTER];
	process.stack = body.at;
	process.stack_size = scan_left(&body);
	sample->is_cut = !stack_walk(&process, &registers, MOST_FRAMES, &sampler->frames);
	vec_each(frame, &sampler->frames) {
		if (!frame->is_signal_return || frame == sampler->frames.items)
			vec_push(&sample->frames, name_frame(sampler, frame));
		if (frame == sampler->frames.items)
			sample->address = frame->address - frame->bias;
	}
}

static void take_sample(struct sampler *sampler, const struct kept_record *record,
			side_queue *queue)
{
	struct side_event side = { { record->time, .topic = TOPIC_SAMPLE,
				     .kind = EVENT_TOPIC_INSTANT },
				   .task = record->task };

	sampler->process = (pid_t)record->process;
	walk(sampler, scanner_over(record->body.items, record->body.count));
	sampler->sample.in_kernel =
		(record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	side.event.values = sample_put(&sampler->builder, &sampler->sample);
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
	const pid_t *ids = (const void *)record->body.items; /* a process, and its parent */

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

/* No record tells of a task whose events have ended at its exec. */
static void forget(void *source, struct process *process)
{
	struct sampler *sampler = source;

	if (sampler->rings.ends_at_exec)
		code_maps_forget(&sampler->maps, process->visible_id);
}

static void close_source(void *source)
{
	struct sampler *sampler = source;
	uint64_t lost = perf_rings_close(&sampler->rings);

	if (lost) {
		catalog_add_number(sampler->catalog, PROPERTY_LOST_SAMPLES, lost);
		catalog_add_fact(sampler->catalog, "lost samples", "%" PRIu64, lost);
		notice("%" PRIu64 " samples were lost; give --sample a lower rate", lost);
	}
	if (sampler->throttles)
		tasks_warn(
			sampler->tasks,
			"the kernel held samples back, so times are too low; give --sample a rate below kernel.perf_event_max_sample_rate");
	for (struct kept_record record; merge_take(&sampler->records, UINT64_MAX, &record);)
		vec_free(&record.body);
	vec_free(&sampler->records);
	vec_free(&sampler->frames);
	vec_free(&sampler->sample.frames);
	value_builder_free(&sampler->builder);
	code_maps_free(&sampler->maps);
	free(sampler);
}

const struct source_type sample_source = {
	.open = open_source,
	.follow = follow,
	.see_code = see_code,
	.forget = forget,
	.read = read_source,
	.close = close_source,
};
