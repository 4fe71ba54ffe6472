#include "user/record/engines/bpf/lost_probes.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/record/engines/bpf/code_copies.h"
#include "user/record/host/memory_map.h"

#define MADVISE_DONTNEED_LOCKED 24

/* An audit takes at most one part in so many of the time. */
#define AUDIT_SHARE 200
#define AUDIT_PERIOD (500 * MILLISECOND)

#define MOVED "the program moved its code, as for huge pages, to memory that cannot be probed"
#define DROPPED "the program dropped the pages of its code, and their probes with them"

/* Closes the frames and marks a gap in each of a process's tasks but `spared`, if given. */
static void mark_tasks(struct prober *prober, const struct process *process,
		       const struct task *spared, const char *reason)
{
	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		if (task->process != process || task == spared || !task_is_traced(task))
			continue;
		prober_stop_awaiting(task);
		task_input(task, INPUT_ABANDON);
		tasks_mark_gap(prober->tasks, task, reason);
		if (prober->attaches)
			prober_await_snapshot(task);
	}
}

/* The probes that are left would give a wrong trace, so their hits are ignored until an exec. */
static void give_up(struct prober *prober, struct process *process, const char *reason)
{
	if (probed_process(process)->lost_probes)
		return;
	probed_process(process)->lost_probes = reason;
	mark_tasks(prober, process, NULL, reason);
}

static bool is_missing(struct page_cache *reader, const struct mapping *mapping,
		       const struct probe *probe)
{
	uint64_t address = mapping->bias + probe->site.address;
	struct scanner code;

	if (probe->off || probe->refused || address < mapping->start || address >= mapping->end)
		return false;
	code = memory_map_peek_page(reader, address);
	return scan_left(&code) && probe->site.length &&
	       !memcmp(code.at, module_code(mapping->binary->module, probe->site.address).at,
		       MIN(probe->site.length, scan_left(&code)));
}

static bool misses_any(struct page_cache *reader, const struct attachment *attachment,
		       const struct mapping *mapping, const index_vec *probes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (is_missing(reader, mapping, probes_get(attachment->probes, probes->items[i])))
			return true;
	return false;
}

static bool has_lost_any(struct process *process, pid_t task, const struct mapping *mapping)
{
	const struct binary *binary = mapping->binary;
	const struct attachment *attachment = binary ? process_attachment(process, binary) : NULL;
	struct page_cache reader = { task };

	if (!attachment)
		return false;
	vec_each(group, &probed_binary(binary)->groups)
		if (attachment_has_group(attachment, group) &&
		    misses_any(&reader, attachment, mapping, group, group->count))
			return true;
	/* Another uktrace may remove a leaderless process's extras; that is marked anyway. */
	return !process->leaderless &&
	       misses_any(&reader, attachment, mapping, &probed_binary(binary)->extras,
			  attachment->extras);
}

static bool has_lost_probes(struct process *process, pid_t task)
{
	vec_each(mapping, &process->space.mappings)
		if (!probed_process(process)->lost_probes && has_lost_any(process, task, mapping))
			return true;
	return false;
}

/* A new link makes the kernel write its breakpoints again. */
static void restore(struct prober *prober, struct task *task, const struct task *spared)
{
	struct process *process = task->process;

	prober->probes.generation++;
	vec_each(mapping, &process->space.mappings)
		if (!process->leaderless && has_lost_any(process, task->visible_id, mapping))
			attachment_renew_all(process_attachment(process, mapping->binary));
	if (has_lost_probes(process, task->visible_id))
		give_up(prober, process, process->leaderless ? LOST_WITH_LEADER : MOVED);
	else
		mark_tasks(prober, process, spared, DROPPED);
}

static void before_drop(struct prober *prober, struct task *task, const struct hold_record *call)
{
	const struct probe *probe = probes_get(&prober->probes, call->site);
	struct binary *binary = probe->binary;
	uint64_t place = space_bias(&task->process->space, binary) + probe->site.address;
	uint64_t size = roundup(call->arguments[1], getpagesize());
	int advice = (int)call->arguments[2];

	if (advice != MADV_DONTNEED && advice != MADVISE_DONTNEED_LOCKED)
		return;
	/* The probe after the system call must not be in the pages that are dropped. */
	if (!call->is_held || place - call->arguments[0] < size ||
	    !probes_watch_return(&prober->probes, call->site) ||
	    process_attach(task->process, binary))
		give_up(prober, task->process, DROPPED);
}

/* Without MAP_FIXED the address is a hint, which counts only if the code has been unmapped. */
static bool replaces(const struct copied_code *code, const struct hold_record *call)
{
	char byte;

	return call->call == WATCH_MREMAP || call->arguments[3] & MAP_FIXED ||
	       !memory_map_peek(code->task, code->start, &byte, 1);
}

static void clean_replacement(const struct copied_code *code, const struct hold_record *call,
			      uint64_t start)
{
	const __u64 *arguments = call->arguments;

	if (call->call == WATCH_MREMAP)
		code_copy_clean_at(code, arguments[0] + (code->start - start));
	else if (!(arguments[3] & MAP_ANONYMOUS))
		code_copy_clean_in_file(code, (int)arguments[4],
					arguments[5] + (code->start - start));
	if (call->call == WATCH_MMAP) /* the copy may be written there afterwards */
		code_copies_clean_anywhere(code);
}

static void before_move(struct prober *prober, struct task *task, const struct hold_record *call,
			uint64_t start, uint64_t size)
{
	vec_each(mapping, &task->process->space.mappings) {
		struct copied_code code = {
			task->visible_id, task->process, mapping, MAX(start, mapping->start),
			MIN(start + roundup(size, getpagesize()), mapping->end)
		};

		if (!mapping_has_probes(mapping) || code.start >= code.end ||
		    !replaces(&code, call))
			continue;
		clean_replacement(&code, call, start);
		give_up(prober, task->process, MOVED);
	}
}

void lost_probes_see_call(struct prober *prober, struct task *task, const struct hold_record *call)
{
	const __u64 *arguments = call->arguments;

	task_input(task, INPUT_TIME, call->head.time);
	if (call->call == WATCH_MADVISE)
		before_drop(prober, task, call);
	else if (call->call != WATCH_RETURN)
		before_move(prober, task, call, arguments[0], arguments[1]);
	else if (has_lost_probes(task->process, task->visible_id))
		restore(prober, task, call->is_held ? task : NULL);
	if (call->call == WATCH_MREMAP && arguments[3] & MREMAP_FIXED)
		before_move(prober, task, call, arguments[4], arguments[2]);
}

void lost_probes_check_leaderless(struct prober *prober, const struct task *task, uint64_t time)
{
	struct process *process = task->process;

	if (time < probed_process(process)->probes_seen || probed_process(process)->lost_probes)
		return;
	probed_process(process)->probes_seen = clock_now();
	if (has_lost_probes(process, task->visible_id) &&
	    process_is_as_scanned(process, task->visible_id))
		give_up(prober, process, LOST_WITH_LEADER);
}

/* One task of each process that seems to have lost probes. */
static index_vec find_suspects(struct prober *prober)
{
	struct table seen = { 0 };
	index_vec suspects = { 0 };

	table_each(slot, &prober->tasks->by_id) {
		struct task *task = slot->value;

		if (table_get(&seen, task->process->id))
			continue;
		table_put(&seen, task->process->id, task);
		if (task->process->leaderless) /* it may have lost the loader's probe */
			prober_scan(task);
		else if (has_lost_probes(task->process, task->visible_id))
			vec_push(&suspects, task->id);
	}
	table_clear(&seen, NULL);
	return suspects;
}

/* An exec or an unloaded library looks the same, so the ring buffer is drained before acting. */
void lost_probes_audit(struct prober *prober, uint64_t *due)
{
	uint64_t start = clock_now();
	index_vec suspects;

	if (!prober->tasks->started || !*due)
		*due = start + AUDIT_PERIOD;
	if (start < *due)
		return;
	suspects = find_suspects(prober);
	*due = start + MAX(AUDIT_PERIOD, (clock_now() - start) * AUDIT_SHARE);
	if (suspects.count)
		bpf_session_sync(prober->bpf);
	vec_each(id, &suspects) {
		struct task *task = tasks_find(prober->tasks, *id);

		if (task && process_is_as_scanned(task->process, task->visible_id) &&
		    has_lost_probes(task->process, task->visible_id))
			restore(prober, task, NULL);
	}
	vec_free(&suspects);
}
