#include "user/record/bpf/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "arch/unwinding.h"
#include "uktrace.skel.h"
#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/record/bpf/tracepoints.h"
#include "user/record/bpf/watched_calls.h"

#define MOST_RECIPES (1 << 20)
#define LARGEST_RING (1U << 30)
#define MOST_SNAPSHOTS (1 << 17)

/* A budget must hear of a burst within some hundreds of hits. */
#define PROMPT_WAKE_LEVEL (16 << 10)

#define BATCH 65536

struct kernel {
	struct programs *programs;
	struct tracepoints tracepoints;
	struct ring_buffer *ring;
	record_handler *handler;
	void *context;
	unsigned batch_left;
	bool synced;

	/* For the parking thread. */
	struct ring_buffer *requests;
	request_handler *request_handler;
	void *request_context;
};

int kernel_link(struct kernel *kernel, const struct link_request *request, struct probe_link **link)
{
	return link_create(kernel->programs->progs.on_site, request, link);
}

/* System calls may come at several million a second, and cannot wait for the recorder. */
static uint32_t choose_ring_size(const struct selection *selection)
{
	uint64_t size = selection->kernel.wanted	? 64 << 20 :
			selection->engine == ENGINE_BPF ? 16 << 20 :
							  4 << 20;

	while (size < selection->kernel.buffer * libbpf_num_possible_cpus() && size < LARGEST_RING)
		size *= 2;
	return size;
}

static void configure(struct programs *programs, const struct selection *selection)
{
	programs->bss->state.address_mask = arch_strip_signature(UINT64_MAX >> 9);
	programs->bss->state.ring_bytes = choose_ring_size(selection);
	bpf_map__set_max_entries(programs->maps.ring, programs->bss->state.ring_bytes);
	programs->bss->state.wake_level =
		selection->max_overhead ? PROMPT_WAKE_LEVEL : programs->bss->state.ring_bytes / 4;
	if (target_spec_is_given(&selection->target))
		bpf_map__set_max_entries(programs->maps.snapshot_requests, MOST_SNAPSHOTS);
	if (selection->engine == ENGINE_BPF)
		links_prepare(programs->progs.on_site);
	else
		bpf_program__set_autoload(programs->progs.on_site, false);
	if (selection->engine == ENGINE_BPF && selection_wants_readings(selection))
		bpf_map__set_max_entries(programs->maps.recipes, MOST_RECIPES);
	tracepoints_choose(programs, selection);
	for (size_t i = 0;
	     selection->engine == ENGINE_BPF && i < sizeof(programs->bss->state.watched_calls); i++)
		programs->bss->state.watched_calls[i] = watched_call_with(selection, i);
}

static int load_programs(struct kernel *kernel, const struct selection *selection)
{
	int status = kernel_check_bpf();

	if (status)
		return status;
	if (!getenv("LIBBPF_LOG_LEVEL")) /* which shows the verifier's objections */
		libbpf_set_print(NULL);
	kernel->programs = programs__open();
	if (!kernel->programs)
		return fail_errno("cannot open the BPF programs");
	configure(kernel->programs, selection);
	status = programs__load(kernel->programs) ?:
			 tracepoints_attach(&kernel->tracepoints, kernel->programs);
	if (status)
		return fail(
			-status,
			"the kernel refuses the BPF programs (%s); use Linux 6.1 or later with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS, not locked down for confidentiality",
			strerror(-status));
	return 0;
}

static int on_record(void *context, void *data, size_t size)
{
	struct kernel *kernel = context;
	const struct record *record = data;

	if (record->kind == RECORD_SYNC) {
		kernel->synced = true;
		return -EAGAIN;
	}
	kernel->handler(kernel->context, record, size);
	return --kernel->batch_left ? 0 : -EAGAIN;
}

static int on_request(void *context, void *data, size_t size __attribute__((unused)))
{
	struct kernel *kernel = context;

	kernel->request_handler(kernel->request_context, data);
	return 0;
}

static int start(struct kernel *kernel)
{
	kernel->ring =
		ring_buffer__new(bpf_map__fd(kernel->programs->maps.ring), on_record, kernel, NULL);
	kernel->requests = ring_buffer__new(bpf_map__fd(kernel->programs->maps.parking_requests),
					    on_request, kernel, NULL);
	if (!kernel->ring || !kernel->requests)
		return fail_errno("cannot map the ring buffer");
	kernel_sync(kernel);
	return kernel->synced ? 0 :
				fail(EIO, "the kernel does not run the BPF programs on request");
}

int kernel_load(record_handler *handler, void *context, const struct selection *selection,
		struct kernel **result)
{
	struct kernel *kernel = allocate(struct kernel);
	int status;

	kernel->handler = handler;
	kernel->context = context;
	status = load_programs(kernel, selection) ?: start(kernel);
	if (status)
		kernel_unload(kernel);
	else
		*result = kernel;
	return status;
}

void kernel_unload(struct kernel *kernel)
{
	if (!kernel)
		return;
	tracepoints_detach(&kernel->tracepoints);
	ring_buffer__free(kernel->ring);
	ring_buffer__free(kernel->requests);
	programs__destroy(kernel->programs);
	free(kernel);
}

volatile struct shared_state *kernel_state(struct kernel *kernel)
{
	return &kernel->programs->bss->state;
}

int kernel_ring_fd(const struct kernel *kernel)
{
	return ring_buffer__epoll_fd(kernel->ring);
}

bool kernel_drain(struct kernel *kernel)
{
	kernel->batch_left = BATCH;
	return ring_buffer__consume(kernel->ring) == -EAGAIN;
}

void kernel_sync(struct kernel *kernel)
{
	int program = bpf_program__fd(kernel->programs->progs.sync_recorder);

	kernel->synced = false;
	for (;;) {
		LIBBPF_OPTS(bpf_test_run_opts, run);

		if (bpf_prog_test_run_opts(program, &run))
			return;
		if (!run.retval)
			break;
		kernel_drain(kernel); /* there was no room for the mark */
	}
	while (!kernel->synced)
		kernel_drain(kernel);
}

static bool run_with(const struct bpf_program *program, uint64_t argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	return !bpf_prog_test_run_opts(bpf_program__fd(program), &run) && !run.retval;
}

void kernel_report_losses(struct kernel *kernel)
{
	if (!kernel_state(kernel)->tasks_with_losses)
		return;
	kernel_sync(kernel); /* which makes room */
	run_with(kernel->programs->progs.report_losses, 0);
}

const char *kernel_name_address(struct kernel *kernel, uint64_t address)
{
	return run_with(kernel->programs->progs.name_address, address) ?
		       kernel->programs->bss->kernel_symbol :
		       "";
}

int kernel_set_target(struct kernel *kernel, enum target_kind kind, uint64_t target)
{
	if (kind != TARGET_EXECUTABLE)
		kernel_state(kernel)->target = target;
	else if (!run_with(kernel->programs->progs.target_file, target))
		return fail(EIO, "the kernel does not say which file the program is");
	kernel_state(kernel)->target_kind = kind;
	return 0;
}

/* The programs write nothing to the iterator, which gives way after a million tasks. */
static void visit_tasks(const struct bpf_link *iterator)
{
	int fd = bpf_iter_create(bpf_link__fd(iterator));
	char byte;

	while (fd >= 0 && read(fd, &byte, 1) < 0 && errno == EAGAIN)
		;
	if (fd >= 0)
		close(fd);
}

void kernel_search_tasks(struct kernel *kernel)
{
	visit_tasks(kernel->tracepoints.search);
}

void kernel_snapshot_sleepers(struct kernel *kernel)
{
	visit_tasks(kernel->tracepoints.sleepers);
}

void kernel_request_snapshot(struct kernel *kernel, uint32_t task, bool wanted)
{
	int map = bpf_map__fd(kernel->programs->maps.snapshot_requests);
	const uint8_t yes = 1;

	if (wanted)
		bpf_map_update_elem(map, &task, &yes, BPF_ANY);
	else
		bpf_map_delete_elem(map, &task);
	kernel_state(kernel)->awaited_snapshots += wanted ? 1 : -1;
}

void kernel_answer(struct kernel *kernel, struct question question)
{
	int map = bpf_map__fd(kernel->programs->maps.answers);
	struct question victim;
	const uint8_t yes = 1;

	/* In a full map any answer can make room, since its question is just asked again. */
	while (bpf_map_update_elem(map, &question, &yes, BPF_ANY) == -E2BIG &&
	       !bpf_map_get_next_key(map, NULL, &victim))
		bpf_map_delete_elem(map, &victim);
}

void kernel_withdraw_answer(struct kernel *kernel, struct question question)
{
	bpf_map_delete_elem(bpf_map__fd(kernel->programs->maps.answers), &question);
}

static void set_ranges(const struct bpf_map *map, uint32_t process, const struct code_ranges *code)
{
	if (code)
		bpf_map_update_elem(bpf_map__fd(map), &process, code, BPF_ANY);
	else
		bpf_map_delete_elem(bpf_map__fd(map), &process);
}

void kernel_set_code(struct kernel *kernel, uint32_t process, const struct code_ranges *known,
		     const struct code_ranges *probed)
{
	set_ranges(kernel->programs->maps.known_code, process, known);
	set_ranges(kernel->programs->maps.probed_code, process, probed);
}

bool kernel_holds(struct kernel *kernel, struct hold_key key)
{
	uint8_t value;

	return !bpf_map_lookup_elem(bpf_map__fd(kernel->programs->maps.holds), &key, &value);
}

bool kernel_end_hold(struct kernel *kernel, struct hold_key key)
{
	return !bpf_map_delete_elem(bpf_map__fd(kernel->programs->maps.holds), &key);
}

void kernel_note_heart(struct kernel *kernel)
{
	run_with(kernel->programs->progs.note_heart, 0);
}

int kernel_parking_fd(const struct kernel *kernel)
{
	return ring_buffer__epoll_fd(kernel->requests);
}

void kernel_take_parking_requests(struct kernel *kernel, request_handler *handler, void *context)
{
	kernel->request_handler = handler;
	kernel->request_context = context;
	ring_buffer__consume(kernel->requests);
}

void kernel_set_operand(struct kernel *kernel, uint32_t site, const struct site_operand *operand)
{
	bpf_map_update_elem(bpf_map__fd(kernel->programs->maps.operands), &site, operand, BPF_ANY);
}

void kernel_set_recipe(struct kernel *kernel, struct recipe_key key,
		       const struct site_recipe *recipe)
{
	bpf_map_update_elem(bpf_map__fd(kernel->programs->maps.recipes), &key, recipe, BPF_NOEXIST);
}
