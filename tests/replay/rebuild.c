/*
 * Usage: rebuild CAPTURE RECORDING
 *
 * Feeds a capture to the rebuilder again, and writes the recording that comes of it. The files that
 * were traced must still be there. See user/record/tasks/capture.h.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/cli/options/command_line.h"
#include "user/plan/patch/patch_plan.h"
#include "user/plan/uprobe/uprobe_plan.h"
#include "user/record/frames/rebuilder.h"
#include "user/record/frames/returns.h"
#include "user/record/frames/stacks.h"
#include "user/record/tasks/capture.h"
#include "user/store/catalog_chunk.h"
#include "user/store/writer.h"
#include "user/symbols/functions.h"
#include "user/symbols/module_open.h"
#include "user/symbols/stack_walk.h"

struct written_track {
	struct track track;
	struct task_writer *writer; /* NULL outside its events */
};

static byte_vec file;
static size_t next_offset;
static VEC(char *) words;
static struct options options;
static struct catalog catalog;
static struct filter *filter;
static struct writer *writer;
/* By the addresses that they had in the recorder. */
static struct table binaries, spaces, tracks;

static void check(int status)
{
	if (!status)
		return;
	fprintf(stderr, "rebuild: %s\n", failure());
	exit(1);
}

/* The record at an offset, or NULL at the end. */
static struct capture_record *record_at(size_t offset)
{
	struct capture_record *record = (void *)(file.items + offset);

	if (offset + sizeof(*record) > file.count || !record->kind)
		return NULL;
	return record->size <= file.count - offset - sizeof(*record) ? record : NULL;
}

static size_t size_of(const struct capture_record *record)
{
	return sizeof(*record) + roundup(record->size, 8);
}

static struct scanner data_of(const struct capture_record *record)
{
	return scanner_over(record + 1, record->size);
}

static void scan_into(struct scanner *data, void *items, size_t size)
{
	const void *at = scan_part(data, size).at;

	check(data->overrun ? fail(EINVAL, "the capture is from another build of uktrace") : 0);
	if (size)
		memcpy(items, at, size);
}

#define scan_vec(data, vec, wanted)                                              \
	do {                                                                     \
		vec_reserve(vec, wanted);                                        \
		(vec)->count = (wanted);                                         \
		scan_into(data, (vec)->items, (wanted) * sizeof(*(vec)->items)); \
	} while (0)

static struct binary *binary_named(const void *name)
{
	return table_get(&binaries, (uintptr_t)name);
}

/* The recorder has settled some of the selection since it parsed its options. */
static void take_command(struct scanner data)
{
	struct selection settled;

	scan_into(&data, &settled, sizeof(settled));
	while (scan_left(&data))
		vec_push(&words, (char *)scan_text(&data));
	vec_push(&words, NULL);
	check(options_parse(&options, (int)words.count - 1, words.items));
	options.selection.engine = settled.engine;
	options.selection.python = settled.python;
	options.selection.force = settled.force;
	options.filter.no_events |= settled.lifecycle_only;
	options.selection.max_overhead = settled.max_overhead;
	filter = filter_create(&options.filter, &catalog, options.selection.demangling);
}

/* A plan is built again for the sake of its layouts, which a capture cannot hold. */
static struct binary *open_binary(const struct binary *was, const struct module *module,
				  const char *path)
{
	struct binary *binary = allocate(struct binary);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	*binary = (struct binary){ .is_program = was->is_program,
				   was->is_runtime,
				   .first_function = was->first_function };
	check(fd < 0 ? fail_errno("cannot read %s", path) : 0);
	check(module_open(fd, path, &binary->module) || !binary->module);
	binary->module->has_shadow_stack = module->has_shadow_stack;
	binary->module->refuses_call_probes = module->refuses_call_probes;
	if (options.selection.engine == ENGINE_MCOUNT && !was->is_runtime)
		binary->plan = patch_plan_build(binary->module, &options.selection, was->is_program,
						was->first_function, NULL, &binary->patches);
	if (module->functions_loaded)
		module_load_functions(binary->module, module->has_debug_names);
	binary->unwinder = was->unwinder;
	if (binary->module->size != module->size ||
	    (was->plan && binary->module->functions.count != module->functions.count))
		check(fail(EINVAL, "%s is not as it was when it was traced", path));
	return binary;
}

static void take_plan(const void *name, struct scanner data)
{
	const char *path;
	struct module module;
	struct binary was, *binary;
	struct plan old, *plan;

	scan_into(&data, &was, sizeof(was));
	scan_into(&data, &module, sizeof(module));
	if (was.plan)
		scan_into(&data, &old, sizeof(old));
	path = (const char *)data.at +
	       (was.plan ? module.functions.count * sizeof(*old.functions) +
				   old.sites.count * sizeof(*old.sites.items) +
				   old.returns.count * sizeof(*old.returns.items) :
			   0);
	if (!binary_named(name))
		table_put(&binaries, (uintptr_t)name, open_binary(&was, &module, path));
	if (!was.plan)
		return;
	/* An outline's comes later than its binary. */
	binary = binary_named(name);
	binary->first_function = was.first_function;
	plan = binary->plan = binary->plan ?:
					     uprobe_plan_build(binary->module, &options.selection,
							       was.is_program, &(index_vec){ 0 });
	plan->is_outline = old.is_outline;
	for (size_t i = 0; i < module.functions.count; i++) {
		struct planned_function own = plan->functions[i];

		scan_into(&data, &plan->functions[i], sizeof(own));
		plan->functions[i].arguments = own.arguments;
		plan->functions[i].result = own.result;
	}
	scan_vec(&data, &plan->sites, old.sites.count);
	scan_vec(&data, &plan->returns, old.returns.count);
}

static void take_place(struct address_space *space, const struct capture_record *record)
{
	struct return_place *place = returns_place(space, record->value), was;
	struct scanner data = data_of(record);

	scan_into(&data, &was, sizeof(was));
	place->late_probe = was.late_probe;
	place->covered_since = was.covered_since;
	place->tried = was.tried;
}

/* The engine's answers follow the input during which it was asked. */
static void cover(struct address_space *space, uint64_t address)
{
	const struct capture_record *record;

	for (size_t at = next_offset; (record = record_at(at)) && record->kind != CAPTURE_INPUT;
	     at += size_of(record)) {
		if (record->kind == CAPTURE_PLACE && record->value == address) {
			take_place(space, record);
			return;
		}
	}
}

/* Its effect comes as a CAPTURE_OWN_EXITS. */
static void probe_exits(struct address_space *space __attribute__((unused)),
			struct binary *binary __attribute__((unused)),
			uint32_t function __attribute__((unused)))
{
}

static struct address_space *space_named(uint64_t name)
{
	static const struct return_prober prober = { cover, probe_exits };
	struct address_space fresh = { &options.selection, &catalog,
				       options.selection.engine == ENGINE_BPF ? &prober : NULL };

	if (!table_get(&spaces, name))
		table_put(&spaces, name, duplicate(&fresh, sizeof(fresh)));
	return table_get(&spaces, name);
}

static void take_code(struct address_space *space, size_t mappings, struct scanner data)
{
	size_t areas;

	scan_into(&data, &space->signal_return, sizeof(space->signal_return));
	scan_vec(&data, &space->mappings, mappings);
	areas = scan_left(&data) / sizeof(struct area);
	scan_vec(&data, &space->areas, areas);
	vec_each(mapping, &space->mappings)
		mapping->binary = binary_named(mapping->binary);
	vec_each(area, &space->areas)
		area->binary = binary_named(area->binary);
}

static void free_space(void *space)
{
	stacks_free_fibers(space);
	space_free(space);
	free(space);
}

static void take_about_space(const struct capture_record *record)
{
	struct address_space *space = space_named((uintptr_t)record->subject);

	if (record->kind == CAPTURE_CODE) {
		take_code(space, record->value, data_of(record));
	} else if (record->kind == CAPTURE_PLACE) {
		take_place(space, record);
	} else if (record->kind == CAPTURE_OWN_EXITS) {
		table_put(&space->own_exits, record->value, space);
	} else if (record->kind == CAPTURE_FORGET_PLACES) {
		returns_forget(space);
	} else {
		table_remove(&spaces, (uintptr_t)record->subject);
		free_space(space);
	}
}

static void find_modules(const struct address_space *space, struct stack_frame *frames,
			 size_t count)
{
	for (struct stack_frame *frame = frames; frame < frames + count; frame++) {
		const struct mapping *mapping =
			space_mapping(space, frame->address - !frame->interrupted);

		frame->module = frame->module && mapping && mapping->binary ?
					mapping->binary->module :
					NULL;
	}
}

static void end_events(struct written_track *own)
{
	if (!own->writer)
		return;
	rebuilder_take(&own->track, &(struct input){ INPUT_END });
	task_filter_end(own->track.filter);
	task_writer_end(own->writer);
	own->writer = NULL;
}

static void take_input(struct written_track *own, struct scanner data)
{
	struct input input;

	scan_into(&data, &input, sizeof(input));
	input.binary = binary_named(input.binary);
	input.data = data.at;
	if (input.kind >= INPUT_MARK && event_values(&input.event))
		input.event.values = data.at;
	if (input.kind == INPUT_FORK)
		input.parent = table_get(&tracks, (uintptr_t)input.parent);
	if (input.kind == INPUT_BACKTRACE)
		find_modules(own->track.space, (void *)data.at,
			     input.size / sizeof(struct stack_frame));
	if (input.kind == INPUT_END)
		end_events(own);
	else
		rebuilder_take(&own->track, &input);
}

static void free_track(void *own)
{
	end_events(own);
	rebuilder_free(own);
	free(own);
}

static void take_about_track(const struct capture_record *record)
{
	struct written_track *own = table_get(&tracks, (uintptr_t)record->subject);

	if (record->kind == CAPTURE_TRACK) {
		own = allocate(struct written_track);
		rebuilder_init(&own->track, space_named(record->value));
		table_put(&tracks, (uintptr_t)record->subject, own);
	} else if (record->kind == CAPTURE_BEGIN) {
		own->writer = writer_begin_task(writer, record->value);
		own->track.time = catalog.tasks.items[record->value].start;
		own->track.filter = filter_begin_task(filter, task_writer_sink(own->writer));
		own->track.sink = task_filter_sink(own->track.filter);
	} else if (record->kind == CAPTURE_INPUT) {
		take_input(own, data_of(record));
	} else {
		table_remove(&tracks, (uintptr_t)record->subject);
		free_track(own);
	}
}

static void take(const struct capture_record *record)
{
	static struct catalog_scan scan;

	if (record->kind == CAPTURE_COMMAND)
		take_command(data_of(record));
	else if (record->kind == CAPTURE_CATALOG)
		catalog_chunk_scan(&(byte_vec){ (void *)(record + 1), record->size }, &catalog,
				   &scan);
	else if (record->kind == CAPTURE_PLAN)
		take_plan(record->subject, data_of(record));
	else if (record->kind < CAPTURE_TRACK)
		take_about_space(record);
	else
		take_about_track(record);
}

int main(int count, char **arguments)
{
	int fd = count == 3 ? open(arguments[1], O_RDONLY | O_CLOEXEC) : -1;
	const struct capture_record *record;

	check(count == 3 ? 0 : fail(EINVAL, "give a capture, and the recording to write"));
	check(fd < 0 || file_read_rest(fd, &file) ? fail_errno("cannot read %s", arguments[1]) : 0);
	record = record_at(0);
	check(record && record->kind == CAPTURE_COMMAND ?
		      0 :
		      fail(EINVAL, "%s is no capture", arguments[1]));
	fd = open(arguments[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	check(fd < 0 ? fail_errno("cannot write %s", arguments[2]) : 0);
	writer = writer_create(fd, &catalog);
	while ((record = record_at(next_offset))) {
		next_offset += size_of(record);
		take(record);
	}
	if (tracks.count)
		fputs("rebuild: the capture ends before the tracing did\n", stderr);
	table_clear(&tracks, free_track);
	table_clear(&spaces, free_space);
	check(writer_finish(writer));
	return 0;
}
