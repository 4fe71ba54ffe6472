#include "user/record/sources/usdt/usdt_source.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/uio.h>
#include <unistd.h>

#include "usdt.skel.h"
#include "user/base/error.h"
#include "user/record/host/async_close.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/bpf/links.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/instant_events.h"
#include "user/record/sources/python/python_probes.h"
#include "user/record/sources/usdt/usdt_arguments.h"
#include "user/record/tasks/tasks.h"

struct wanted_site {
	char *event;
	const struct module *module;
	const struct usdt_site *site;
	struct usdt_arguments arguments;
	bool is_event; /* -E names it */
	enum python_probe python;
};

/* The wanted sites of one file, as a link takes them. */
struct probed_file {
	address_vec offsets, counters, cookies;
	address_vec own_semaphores; /* those that the kernel cannot be trusted with */
	bool has_failed;
};

struct usdt {
	struct tasks *tasks;
	pattern_vec *patterns;
	struct usdt_programs *programs;
	struct ring_buffer *ring;
	VEC(struct wanted_site) sites;
	struct table files; /* by binary */
	/* For each process, its links by binary. They outlast an exec or a dlclose, for reuse. */
	struct table processes;
	struct value_builder builder;
	struct python_probes *python;
	side_queue *queue;
	size_t batch_left;
	uint64_t marked; /* of the hits that were lost */
};

static void take_event(struct usdt *source, const struct wanted_site *wanted,
		       const struct usdt_hit *hit)
{
	char *details = usdt_arguments_describe(&wanted->arguments, hit->values, wanted->module,
						hit->ip - wanted->site->address);
	struct side_event side = instant_event(&source->builder, hit->task, hit->time,
					       wanted->event, details, strlen(details));

	if (hit->lost > source->marked) {
		vec_push(source->queue, instant_of_loss(&source->builder, hit->task, hit->time,
							hit->lost - source->marked));
		source->marked = hit->lost;
	}
	side.origin.is_own_code = true;
	side.ip = hit->ip;
	side.sp = hit->sp;
	vec_push(source->queue, side);
	free(details);
}

static int take_hit(void *context, void *data, size_t size __attribute__((unused)))
{
	struct usdt *source = context;
	const struct usdt_hit *hit = data;
	const struct wanted_site *wanted = &source->sites.items[hit->site];

	if (wanted->python)
		python_probes_take(source->python, wanted->python, hit, source->queue);
	if (wanted->is_event)
		take_event(source, wanted, hit);
	return --source->batch_left ? 0 : -EAGAIN;
}

/* No more than the ring holds, or a busy probe could keep the recorder here. */
static void read_source(void *context, side_queue *queue)
{
	struct usdt *source = context;

	source->queue = queue;
	source->batch_left = USDT_RING_BYTES / sizeof(struct usdt_value);
	ring_buffer__consume(source->ring);
}

static int load(struct usdt *source)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	struct usdt_programs *programs;
	int status;

	libbpf_set_print(NULL);
	programs = source->programs = usdt_programs__open();
	if (!programs)
		return -errno;
	links_prepare(programs->progs.on_usdt);
	status = usdt_programs__load(programs) ?:
			 bpf_prog_test_run_opts(bpf_program__fd(programs->progs.meet_recorder),
						&run);
	if (status)
		return status;
	source->ring = ring_buffer__new(bpf_map__fd(programs->maps.hits), take_hit, source, NULL);
	return source->ring ? 0 : -errno;
}

static int open_source(struct tasks *tasks, struct bpf_session *bpf __attribute__((unused)),
		       void **result)
{
	struct selection *selection = tasks->binaries->selection;
	struct usdt source = { tasks, &selection->events.probes }, *kept;
	int status;

	source.python = python_probes_create(tasks->binaries);
	if (!source.patterns->count && !source.python)
		return 0;
	status = source.patterns->count ? kernel_check_bpf() : 0;
	if (status)
		return fail(-status, "-E '%s' needs uprobes: %s", source.patterns->items[0].text,
			    failure());
	kept = duplicate(&source, sizeof(source));
	status = load(kept);
	if (!status) {
		*result = kept;
		return 0;
	}
	usdt_programs__destroy(kept->programs);
	python_probes_free(kept->python);
	free(kept);
	return fail(
		-status,
		"the kernel refuses the BPF program for USDT probes (%s); use Linux 6.1 or later with BTF",
		strerror(-status));
}

/*
 * The kernel counts in the first writable mapping of the semaphore's page of the file. Some linkers
 * let that page begin with the end of an earlier segment, and then the count goes astray.
 */
static bool is_mapped_twice(const struct module *module, uint64_t address)
{
	const struct segment *own = module_segment(module, address);
	uint64_t page = module_file_offset(module, address) & -(uint64_t)getpagesize();

	vec_each(segment, &module->segments)
		if (segment < own && segment->writable && segment->offset + segment->size > page)
			return true;
	return false;
}

static uint64_t counter_of(struct probed_file *file, const struct module *module,
			   uint64_t semaphore)
{
	const struct segment *segment = module_segment(module, semaphore);

	if (!semaphore || !segment || !segment->writable || semaphore % sizeof(uint16_t))
		return 0;
	if (!is_mapped_twice(module, semaphore))
		return module_file_offset(module, semaphore);
	vec_push(&file->own_semaphores, semaphore);
	return 0;
}

/* A note may be wrong or hostile, and a breakpoint anywhere else would change the program. */
static bool is_no_op(const struct module *module, uint64_t address)
{
	struct scanner code = module_code(module, address);
	struct instruction insn;

	arch_decode(code.at, scan_left(&code), address, &insn);
	return insn.flags & INSN_PADDING && insn.kind == INSN_PLAIN;
}

static void add_site(struct probed_file *file, const struct module *module,
		     const struct usdt_site *site, uint32_t cookie)
{
	vec_push(&file->offsets, module_file_offset(module, site->address));
	vec_push(&file->counters, counter_of(file, module, site->semaphore));
	vec_push(&file->cookies, cookie);
}

static void consider(struct usdt *source, struct probed_file *file, const struct module *module,
		     const struct usdt_site *site)
{
	struct wanted_site wanted = { usdt_event_name(site), module, site };
	uint32_t number = source->sites.count;

	wanted.is_event = event_spec_names(source->patterns, wanted.event, module->name);
	wanted.python = source->python ? python_probes_classify(site) : PYTHON_NO_PROBE;
	if (!wanted.is_event && !wanted.python) {
		free(wanted.event);
		return;
	}
	usdt_arguments_parse(module, site, &wanted.arguments);
	vec_push(&source->sites, wanted);
	if (!is_no_op(module, site->address) ||
	    bpf_map_update_elem(bpf_map__fd(source->programs->maps.layouts), &number,
				&wanted.arguments.layout, BPF_ANY)) {
		tasks_warn(source->tasks, "%s at %#" PRIx64 " in %s cannot be probed", wanted.event,
			   site->address, module->name);
		return;
	}
	add_site(file, module, site, number);
}

static struct probed_file *file_of(struct usdt *source, const struct binary *binary)
{
	struct probed_file *file = table_get(&source->files, (uintptr_t)binary);
	struct usdt_site switch_site;

	if (file)
		return file;
	file = table_obtain(&source->files, (uintptr_t)binary, sizeof(*file));
	vec_each(site, &binary->module->usdt_sites)
		consider(source, file, binary->module, site);
	/* This probe only raises a semaphore. It has no layout, so a hit reports nothing. */
	if (source->python && python_probes_find_switch(binary->module, &switch_site))
		add_site(file, binary->module, &switch_site, USDT_MOST_SITES);
	return file;
}

/* The process may have run another program since its last scan, or its id may be another's. */
static bool is_still_mapped(const struct process *process, const struct mapping *mapping)
{
	region_vec regions = memory_map_read(process->visible_id);
	const struct region *region = vec_floor(&regions, mapping->start);
	bool is_mapped = region && mapping->start < region->end && region->inode == mapping->inode;

	memory_map_free(&regions);
	return is_mapped;
}

/* Changes those that are `from`. A forked process has its parent's already. */
static void set_own_semaphores(const struct probed_file *file, const struct process *process,
			       const struct mapping *mapping, uint16_t from, uint16_t to)
{
	uint64_t bias = mapping->bias;

	if (!file->own_semaphores.count || !is_still_mapped(process, mapping))
		return;
	vec_each(semaphore, &file->own_semaphores) {
		struct iovec place = { (void *)(bias + *semaphore), sizeof(to) };
		uint16_t count;

		if (memory_map_peek(process->visible_id, bias + *semaphore, &count,
				    sizeof(count)) &&
		    count == from)
			process_vm_writev(process->visible_id, &(struct iovec){ &to, sizeof(to) },
					  1, &place, 1, 0);
	}
}

static void probe_file(struct usdt *source, struct process *process, const struct binary *binary,
		       struct probed_file *file)
{
	struct table *links = table_obtain(&source->processes, (uintptr_t)process, sizeof(*links));
	struct link_request request = { binary->module->fd,
					process->visible_id,
					.count = file->offsets.count,
					.offsets = file->offsets.items,
					.cookies = file->cookies.items,
					.counters = file->counters.items };
	struct probe_link *link;
	int status;

	if (table_get(links, (uintptr_t)binary))
		return;
	status = link_create(source->programs->progs.on_usdt, &request, &link);
	if (!status)
		table_put(links, (uintptr_t)binary, link);
	if (!status || status == -ESRCH || file->has_failed)
		return;
	file->has_failed = true;
	tasks_warn(source->tasks, "the USDT probes of %s are missing: %s", binary->module->name,
		   kernel_explain_link_failure(status));
}

static void see_code(void *context, struct process *process)
{
	vec_each(mapping, &process->space.mappings) {
		struct probed_file *file =
			mapping->binary ? file_of(context, mapping->binary) : NULL;

		if (!file || !file->offsets.count)
			continue;
		probe_file(context, process, mapping->binary, file);
		set_own_semaphores(file, process, mapping, 0, 1);
	}
}

static void close_link(void *link)
{
	link_close(link);
}

static void free_links(void *links)
{
	if (links)
		table_clear(links, close_link);
	free(links);
}

static void forget(void *context, struct process *process)
{
	struct usdt *source = context;
	struct table *links = table_remove(&source->processes, (uintptr_t)process);

	vec_each(mapping, &process->space.mappings)
		if (links && table_get(links, (uintptr_t)mapping->binary))
			set_own_semaphores(file_of(source, mapping->binary), process, mapping, 1,
					   0);
	free_links(links);
}

static void free_file(void *context)
{
	struct probed_file *file = context;

	vec_free(&file->offsets);
	vec_free(&file->counters);
	vec_free(&file->cookies);
	vec_free(&file->own_semaphores);
	free(file);
}

static void close_source(void *context)
{
	struct usdt *source = context;
	struct tasks *tasks = source->tasks;

	vec_each(pattern, source->patterns)
		if (!pattern->matched && tasks->started)
			tasks_warn(
				tasks,
				"-E '%s' matches no USDT probe; see --list-event, and add @kernel for a tracepoint",
				pattern->text);
	if (source->programs->bss->lost)
		tasks_warn(tasks, "%" PRIu64 " USDT events were lost%s",
			   (uint64_t)source->programs->bss->lost,
			   source->python ? "; see GAP in the trace" : "; name fewer with -E");
	table_clear(&source->processes, free_links);
	table_clear(&source->files, free_file);
	async_close_wait();
	vec_each(wanted, &source->sites)
		free(wanted->event);
	vec_free(&source->sites);
	value_builder_free(&source->builder);
	python_probes_free(source->python);
	ring_buffer__free(source->ring);
	usdt_programs__destroy(source->programs);
	free(source);
}

const struct source_type usdt_source = { open_source, NULL,	   see_code,
					 forget,      read_source, close_source };
