#include "user/record/host/bpf/bpf_session.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/unwinding.h"
#include "uktrace.skel.h"
#include "user/base/error.h"
#include "user/base/memory.h"
#include "user/record/host/bpf/kernel_access.h"
#include "user/record/host/bpf/kernel_types.h"
#include "user/record/host/bpf/tracepoints.h"
#include "user/record/host/bpf/watched_calls.h"

#define MOST_RECIPES (1 << 20)
#define LARGEST_RING (1U << 30)
#define MOST_SNAPSHOTS (1 << 17)
#define MOST_PROCESSES (1 << 16)

#define BATCH 65536

struct bpf_session {
	struct programs *programs;
	struct tracepoints tracepoints;
	struct ring_buffer *ring;
	record_handler *handler;
	void *context;
	unsigned batch_left;
	bool synced, has_uprobes;

	/* For the parking thread. */
	struct ring_buffer *requests;
	request_handler *request_handler;
	void *request_context;
};

int bpf_session_link(struct bpf_session *bpf, const struct link_request *request,
		     struct probe_link **link)
{
	return link_create(bpf->programs->progs.on_site, request, link);
}

/* System calls may come at several million a second, and cannot wait for the recorder. */
static uint32_t choose_ring_size(const struct selection *selection, bool with_uprobes)
{
	uint64_t size = selection->kernel.wanted ? 64 << 20 : with_uprobes ? 16 << 20 : 4 << 20;

	while (size < selection->kernel.buffer * libbpf_num_possible_cpus() && size < LARGEST_RING)
		size *= 2;
	return size;
}

static void configure(struct programs *programs, const struct selection *selection,
		      bool with_uprobes)
{
	programs->rodata->features = (struct features){ target_spec_is_given(&selection->target),
							selection_is_separable(selection),
							selection_wants_readings(selection) };
	programs->bss->state.address_mask = arch_strip_signature(UINT64_MAX >> 9);
	programs->bss->state.ring_bytes = choose_ring_size(selection, with_uprobes);
	bpf_map__set_max_entries(programs->maps.ring, programs->bss->state.ring_bytes);
	programs->bss->state.wake_level = programs->bss->state.ring_bytes / 4;
	programs->bss->state.unread_hits = selection->max_overhead ? 0 : HITS_UNCOUNTED;
	if (target_spec_is_given(&selection->target))
		bpf_map__set_max_entries(programs->maps.snapshot_requests, MOST_SNAPSHOTS);
	if (selection->target.processes.count)
		bpf_map__set_max_entries(programs->maps.target_processes, MOST_PROCESSES);
	programs->bss->state.leaves_children = selection->target.no_children;
	if (with_uprobes)
		links_prepare(programs->progs.on_site);
	else
		bpf_program__set_autoload(programs->progs.on_site, false);
	if (with_uprobes && selection_wants_readings(selection))
		bpf_map__set_max_entries(programs->maps.recipes, MOST_RECIPES);
	tracepoints_choose(programs, selection, with_uprobes);
	for (size_t i = 0; with_uprobes && i < sizeof(programs->bss->state.watched_calls); i++)
		programs->bss->state.watched_calls[i] = watched_call_with(selection, i);
}

static int load_with_types(struct bpf_session *bpf, const struct selection *selection,
			   bool with_uprobes, int types)
{
	char path[32];
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
	int status;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", types);
	bpf->programs = programs__open_opts(&options);
	if (!bpf->programs)
		return fail_errno("cannot open the BPF programs");
	configure(bpf->programs, selection, with_uprobes);
	status = kernel_types_write(types, bpf_object__btf(bpf->programs->obj));
	status = status ?: programs__load(bpf->programs);
	status = status ?: tracepoints_attach(&bpf->tracepoints, bpf->programs);
	if (status)
		return fail(
			-status,
			"the kernel refuses the BPF programs (%s); use Linux 6.1 or later with CONFIG_BPF_EVENTS and CONFIG_UPROBE_EVENTS, not locked down for confidentiality",
			strerror(-status));
	return 0;
}

static int load_programs(struct bpf_session *bpf, const struct selection *selection,
			 bool with_uprobes)
{
	int status = kernel_check_bpf(), types;

	if (status)
		return status;
	if (!getenv("LIBBPF_LOG_LEVEL")) /* which shows the verifier's objections */
		libbpf_set_print(NULL);
	types = memfd_create("kernel types", MFD_CLOEXEC);
	if (types < 0)
		return fail_errno("cannot open the BPF programs");
	status = load_with_types(bpf, selection, with_uprobes, types);
	close(types);
	return status;
}

static int on_record(void *context, void *data, size_t size)
{
	struct bpf_session *bpf = context;
	const struct record *record = data;

	if (record->kind == RECORD_SYNC) {
		bpf->synced = true;
		return -EAGAIN;
	}
	bpf->handler(bpf->context, record, size);
	return --bpf->batch_left ? 0 : -EAGAIN;
}

static int on_request(void *context, void *data, size_t size __attribute__((unused)))
{
	struct bpf_session *bpf = context;

	bpf->request_handler(bpf->request_context, data);
	return 0;
}

static int start(struct bpf_session *bpf)
{
	bpf->ring = ring_buffer__new(bpf_map__fd(bpf->programs->maps.ring), on_record, bpf, NULL);
	bpf->requests = ring_buffer__new(bpf_map__fd(bpf->programs->maps.parking_requests),
					 on_request, bpf, NULL);
	if (!bpf->ring || !bpf->requests)
		return fail_errno("cannot map the ring buffer");
	bpf_session_sync(bpf);
	return bpf->synced ? 0 : fail(EIO, "the kernel does not run the BPF programs on request");
}

int bpf_session_load(record_handler *handler, void *context, const struct selection *selection,
		     bool with_uprobes, struct bpf_session **result)
{
	struct bpf_session *bpf = allocate(struct bpf_session);
	int status;

	bpf->handler = handler;
	bpf->context = context;
	bpf->has_uprobes = with_uprobes;
	status = load_programs(bpf, selection, with_uprobes) ?: start(bpf);
	if (status)
		bpf_session_unload(bpf);
	else
		*result = bpf;
	return status;
}

bool bpf_session_has_uprobes(const struct bpf_session *bpf)
{
	return bpf && bpf->has_uprobes;
}

void bpf_session_unload(struct bpf_session *bpf)
{
	if (!bpf)
		return;
	tracepoints_detach(&bpf->tracepoints);
	ring_buffer__free(bpf->ring);
	ring_buffer__free(bpf->requests);
	programs__destroy(bpf->programs);
	free(bpf);
}

volatile struct shared_state *bpf_session_state(struct bpf_session *bpf)
{
	return &bpf->programs->bss->state;
}

int bpf_session_ring_fd(const struct bpf_session *bpf)
{
	return ring_buffer__epoll_fd(bpf->ring);
}

bool bpf_session_drain(struct bpf_session *bpf)
{
	volatile struct shared_state *state = bpf_session_state(bpf);

	if (state->unread_hits != HITS_UNCOUNTED)
		state->unread_hits = 0;
	bpf->batch_left = BATCH;
	return ring_buffer__consume(bpf->ring) == -EAGAIN;
}

void bpf_session_sync(struct bpf_session *bpf)
{
	int program = bpf_program__fd(bpf->programs->progs.sync_recorder);

	bpf->synced = false;
	for (;;) {
		LIBBPF_OPTS(bpf_test_run_opts, run);

		if (bpf_prog_test_run_opts(program, &run))
			return;
		if (!run.retval)
			break;
		bpf_session_drain(bpf); /* there was no room for the mark */
	}
	while (!bpf->synced)
		bpf_session_drain(bpf);
}

static bool run_with(const struct bpf_program *program, uint64_t argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	return !bpf_prog_test_run_opts(bpf_program__fd(program), &run) && !run.retval;
}

void bpf_session_report_losses(struct bpf_session *bpf)
{
	if (!bpf_session_state(bpf)->tasks_with_losses)
		return;
	bpf_session_sync(bpf); /* which makes room */
	run_with(bpf->programs->progs.report_losses, 0);
}

void bpf_session_sweep_wait(struct bpf_session *bpf, uint32_t task, uint64_t least)
{
	uint64_t arguments[] = { task, least };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	bpf_prog_test_run_opts(bpf_program__fd(bpf->programs->progs.sweep_wait), &run);
}

const char *bpf_session_name_address(struct bpf_session *bpf, uint64_t address)
{
	return run_with(bpf->programs->progs.name_address, address) ?
		       bpf->programs->bss->kernel_symbol :
		       "";
}

int bpf_session_set_target(struct bpf_session *bpf, enum target_kind kind, uint64_t target)
{
	if (kind != TARGET_EXECUTABLE)
		bpf_session_state(bpf)->target = target;
	else if (!run_with(bpf->programs->progs.target_file, target))
		return fail(EIO, "the kernel does not say which file the program is");
	bpf_session_state(bpf)->target_kind = kind;
	return 0;
}

void bpf_session_add_process(struct bpf_session *bpf, uint32_t process)
{
	const uint8_t yes = 1;

	bpf_map_update_elem(bpf_map__fd(bpf->programs->maps.target_processes), &process, &yes,
			    BPF_ANY);
}

/* The programs write nothing to the iterator, whose read gives EAGAIN after a million tasks. */
static void visit_tasks(const struct bpf_link *iterator)
{
	int fd = bpf_iter_create(bpf_link__fd(iterator));
	char byte;

	while (fd >= 0 && read(fd, &byte, 1) < 0 && errno == EAGAIN)
		;
	if (fd >= 0)
		close(fd);
}

void bpf_session_search_tasks(struct bpf_session *bpf)
{
	visit_tasks(bpf->tracepoints.search);
}

void bpf_session_snapshot_sleepers(struct bpf_session *bpf)
{
	visit_tasks(bpf->tracepoints.sleepers);
}

void bpf_session_request_snapshot(struct bpf_session *bpf, uint32_t task, bool wanted)
{
	int map = bpf_map__fd(bpf->programs->maps.snapshot_requests);
	const uint8_t yes = 1;

	if (wanted)
		bpf_map_update_elem(map, &task, &yes, BPF_ANY);
	else
		bpf_map_delete_elem(map, &task);
	bpf_session_state(bpf)->awaited_snapshots += wanted ? 1 : -1;
}

int bpf_session_set_sample_period(struct bpf_session *bpf, uint64_t period)
{
	int status = tracepoints_set_clock(&bpf->tracepoints, bpf->programs, period);

	if (!status)
		bpf_session_state(bpf)->sample_period = period;
	return status;
}

bool bpf_session_describe_sleeper(struct bpf_session *bpf, uint32_t task, struct sleeper *sleeper)
{
	bool is_asleep = run_with(bpf->programs->progs.describe_sleeper, task);

	*sleeper = bpf->programs->bss->sleeper;
	return is_asleep;
}

void bpf_session_answer(struct bpf_session *bpf, struct question question)
{
	int map = bpf_map__fd(bpf->programs->maps.answers);
	struct question victim;
	const uint8_t yes = 1;

	/* In a full map any answer can be evicted; that only holds a task once more. */
	while (bpf_map_update_elem(map, &question, &yes, BPF_ANY) == -E2BIG &&
	       !bpf_map_get_next_key(map, NULL, &victim))
		bpf_map_delete_elem(map, &victim);
}

void bpf_session_withdraw_answer(struct bpf_session *bpf, struct question question)
{
	bpf_map_delete_elem(bpf_map__fd(bpf->programs->maps.answers), &question);
}

static void set_ranges(const struct bpf_map *map, uint32_t process, const struct code_ranges *code)
{
	if (code)
		bpf_map_update_elem(bpf_map__fd(map), &process, code, BPF_ANY);
	else
		bpf_map_delete_elem(bpf_map__fd(map), &process);
}

void bpf_session_set_code(struct bpf_session *bpf, uint32_t process,
			  const struct code_ranges *known, const struct code_ranges *probed)
{
	set_ranges(bpf->programs->maps.known_code, process, known);
	set_ranges(bpf->programs->maps.probed_code, process, probed);
}

bool bpf_session_holds(struct bpf_session *bpf, struct hold_key key)
{
	uint8_t value;

	return !bpf_map_lookup_elem(bpf_map__fd(bpf->programs->maps.holds), &key, &value);
}

bool bpf_session_end_hold(struct bpf_session *bpf, struct hold_key key)
{
	return !bpf_map_delete_elem(bpf_map__fd(bpf->programs->maps.holds), &key);
}

void bpf_session_note_heart(struct bpf_session *bpf)
{
	run_with(bpf->programs->progs.note_heart, 0);
}

int bpf_session_parking_fd(const struct bpf_session *bpf)
{
	return ring_buffer__epoll_fd(bpf->requests);
}

void bpf_session_take_parking_requests(struct bpf_session *bpf, request_handler *handler,
				       void *context)
{
	bpf->request_handler = handler;
	bpf->request_context = context;
	ring_buffer__consume(bpf->requests);
}

void bpf_session_set_operand(struct bpf_session *bpf, uint32_t site,
			     const struct site_operand *operand)
{
	bpf_map_update_elem(bpf_map__fd(bpf->programs->maps.operands), &site, operand, BPF_ANY);
}

void bpf_session_set_recipe(struct bpf_session *bpf, struct recipe_key key,
			    const struct site_recipe *recipe)
{
	bpf_map_update_elem(bpf_map__fd(bpf->programs->maps.recipes), &key, recipe, BPF_NOEXIST);
}
