#include "user/model/waits/critical_path.h"

#include <sys/param.h>

#include "user/base/hash_key.h"
#include "user/model/waits/contention.h"
#include "user/model/waits/frame_names.h"
#include "user/model/waits/task_intervals.h"
#include "user/model/waits/unprobed_frames.h"
#include "user/model/waits/wait_clock.h"

#define LONGEST_CHAIN 64
#define MOST_WAITS (1 << 20) /* in memory at once */
#define PASSING_SHARE 10 /* a waker that had under a tenth of the wait only passed it on */

/* A part of a task's life that is still to be attributed below `reason`. No two spans overlap. */
struct span {
	uint64_t from, to;
	uint32_t task;
	uint32_t outer_calls; /* how many of its outermost calls are left out of the hotspots */
	struct reason *reason;
	uint32_t waiter; /* if the task is blamed as a mutex's owner: 1 + an index in `waiters` */
	const struct open_call *inferred; /* if it is given, it stands for all probed calls */
};

/* A link in a chain of tasks that wait for mutexes, to find deadlocks. `waiter` is as in a span. */
struct waiter {
	uint32_t task, waiter;
};

typedef VEC(struct span) span_vec;

struct analysis {
	struct trace *trace;
	const struct stack_history *stacks;
	struct stack_at_time *stack_at_time;
	struct wait_coverage *coverage;
	struct contention contention;
	span_vec spans; /* for the next round */
	VEC(struct waiter) waiters;
};

/* The part of an interval that a span covers. */
struct piece {
	const struct span *span;
	const struct interval *interval;
	uint64_t from, to;
};

static void charge_party(struct reason *parent, enum reason_kind kind, const struct party *party,
			 uint64_t time)
{
	struct reason *reason =
		reason_in(parent, kind, key_mix((uintptr_t)party->name, party->kind));

	reason->has_other_tasks |= reason->count++ && reason->party.id != party->id;
	reason->party = *party;
	reason->time += time;
}

/* A wait's kernel frames are left out, since its cause already says where it was. */
static size_t depth_to_show(const struct analysis *analysis, const struct interval *interval)
{
	const struct position *position = &interval->position;

	return interval->kind == INTERVAL_WAITING ?
		       calls_user_depth(analysis->trace, position->calls, position->depth) :
		       position->depth;
}

/* Whether the interval continues the wait that was charged last: spans and signals split waits. */
static bool goes_on(const struct reason *reason, const struct interval *interval)
{
	return reason->count && interval->kind == INTERVAL_WAITING &&
	       (reason->last_start == interval->start ||
		(reason->kind == REASON_BLOCKED && interval->wait.from.resumes));
}

static void place(const struct analysis *analysis, const struct piece *piece, struct reason *reason,
		  uint64_t time)
{
	const struct span *span = piece->span;
	const struct open_call *calls = span->inferred ?: piece->interval->position.calls;
	size_t depth = span->inferred ? 1 : depth_to_show(analysis, piece->interval);
	size_t outer = MIN(span->outer_calls, depth);
	struct unprobed_frames frames = { analysis->stacks, &reason->hotspots, span->task,
					  depth ? &calls[depth - 1] : NULL };

	hotspots_add(&reason->hotspots, depth ? calls + outer : NULL, depth - outer, time);
	if (reason->kind == REASON_RUNNING)
		unprobed_frames_add_samples(&frames, piece->from, piece->to);
	else if (reason->kind == REASON_BLOCKED)
		unprobed_frames_add_wait(&frames, piece->interval->start, time);
}

static struct reason *charge(const struct analysis *analysis, const struct piece *piece,
			     enum reason_kind kind, uint64_t key, uint64_t time)
{
	const struct position *position = &piece->interval->position;
	const struct span *span = piece->span;
	struct reason *reason =
		reason_in(span->reason, kind, key_mix(key, (uintptr_t)position->task_name));

	reason->count += !goes_on(reason, piece->interval);
	reason->last_start = piece->interval->start;
	reason_share_of(reason, span->task)->time += time;
	reason->task_name = position->task_name;
	reason->time += time;
	if (kind == REASON_RUNNING || kind == REASON_UNKNOWN || kind == REASON_BLOCKED ||
	    kind == REASON_QUEUED)
		place(analysis, piece, reason, time);
	return reason;
}

static void add_span(struct analysis *analysis, uint32_t task, uint64_t from, uint64_t to,
		     struct reason *reason)
{
	if (from < to)
		vec_push(&analysis->spans, { from, to, task, 0, reason });
}

/* `off` has the waits inside the piece that were too short to record. */
static void attribute_running(struct analysis *analysis, const struct piece *piece,
			      struct off_cpu off)
{
	const struct interval *interval = piece->interval;
	uint64_t time = piece->to - piece->from, length = interval->end - interval->start;
	uint64_t overhead =
		time == length ?
			interval->overhead :
			(uint64_t)((double)interval->overhead * (double)time / (double)length);

	if (off.blocked)
		charge(analysis, piece, REASON_SHORT_BLOCKED, 0, off.blocked);
	if (off.queued)
		charge(analysis, piece, REASON_SHORT_QUEUED, 0, off.queued);
	time -= off.blocked + off.queued;
	overhead = MIN(overhead, time);
	charge(analysis, piece, REASON_RUNNING, 0, time - overhead);
	if (overhead)
		charge(analysis, piece, REASON_PROBES, 0, overhead);
}

/*
 * Waits are of one kind if they have the same system call, made by the same library call, and are
 * for the same named futex, the same peer or the same sort of file. Stacks tell more of them apart,
 * and a poll with one stack is the same whatever became ready.
 */
static uint64_t kind_of_wait(const struct analysis *analysis, const struct piece *piece,
			     const struct wait *outcome)
{
	const struct interval *interval = piece->interval;
	const struct observation *stack =
		stack_history_wait(analysis->stacks, piece->span->task, interval->start);
	const struct wait_start *from = &outcome->from;
	size_t depth = depth_to_show(analysis, interval);
	uint32_t inner = depth ? interval->position.calls[depth - 1].function : 0;
	uint64_t key = key_mix((uintptr_t)from->call, MAX(from->state, WAIT_UNINTERRUPTIBLE));

	key = key_mix(key, stack ? stack->node : STACKS_ROOT);
	key = key_mix(key, wait_is_for_page(&interval->wait));
	if (depth && analysis->trace->catalog->functions.items[inner].library_call)
		key = key_mix(key, function_names_get(&analysis->trace->names, inner)->first);
	if (stack && from->call && names_poll(from->call))
		return key;
	if (from->address)
		return key_mix(key, (uintptr_t)from->object);
	if (from->object && strstr(from->object, ":["))
		return key_mix(key, *from->object);
	return key_mix(key, from->object && *from->object == '/' ?
				    '/' :
				    (uintptr_t)(from->group ?: from->object));
}

/*
 * Whoever wakes a lock's waiter has held the lock since the wake-up before. So each waker is blamed
 * only for its time with the lock, not for what it did before it got it. Returns when the last
 * waker's part begins.
 */
static uint64_t blame_wakers(struct analysis *analysis, const struct piece *piece,
			     const struct wait *wait, uint32_t last, struct reason *reason)
{
	const use_vec *wakeups = &analysis->contention.wakeups;
	uint64_t from = piece->from, last_begins = from;

	for (const struct resource_use *use = uses_first(wakeups, wait_resource(wait), from);
	     use && use->end < wait->woken && from < piece->to; use = uses_next(wakeups, use)) {
		add_span(analysis, use->task, from, MIN(use->end, piece->to), reason);
		from = use->end;
		last_begins = use->task == last ? last_begins : from;
	}
	add_span(analysis, last, from, piece->to, reason);
	return last_begins;
}

static bool keep_longest_wait(struct reason *reason, const struct wait *wait, uint64_t time)
{
	reason->has_other_objects |=
		reason->count > 1 &&
		(reason->longest.from.object != wait->from.object ||
		 (!wait->from.object && reason->longest.from.address != wait->from.address));
	if (reason->longest.start == wait->start)
		time += reason->longest_time;
	if (time <= reason->longest_time)
		return false;
	reason->longest = *wait;
	reason->longest_time = time;
	return true;
}

/* The task that had a mutex all the time, if the waiter never got it; or NO_TASK. */
static uint32_t find_owner(struct analysis *analysis, const struct wait *wait)
{
	const struct resource_use *use =
		uses_first(&analysis->contention.wakeups, wait_resource(wait), wait->start);
	uint32_t owner =
		stack_at_time_task(analysis->stack_at_time,
				   &(struct party){ PARTY_TASK, wait->from.owner }, wait->start);

	if (owner == NO_TASK || (use && use->end <= wait->woken) ||
	    (wait->to.waker.kind == PARTY_TASK && !wait->to.signal))
		return NO_TASK;
	return analysis->trace->catalog->tasks.items[owner].process == wait->process ? owner :
										       NO_TASK;
}

static void blame_owner(struct analysis *analysis, const struct piece *piece, uint32_t owner,
			struct reason *reason)
{
	struct waiter own = { piece->span->task, piece->span->waiter }, waiter = own;
	struct party party = { PARTY_TASK, analysis->trace->catalog->tasks.items[owner].id };

	while (waiter.task != owner && waiter.waiter)
		waiter = analysis->waiters.items[waiter.waiter - 1];
	if (waiter.task == owner) {
		party.name =
			stack_at_time_at(analysis->stack_at_time, owner, piece->from).task_name;
		charge_party(reason, REASON_DEADLOCK, &party, piece->to - piece->from);
		return;
	}
	vec_push(&analysis->waiters, own);
	vec_push(&analysis->spans,
		 { piece->from, piece->to, owner, 0, reason, analysis->waiters.count });
}

/* Blames the mutex's owner or the waker. A signal that only interrupted the sleep is ignored. */
static void attribute_blocked(struct analysis *analysis, const struct piece *piece)
{
	const struct wait *own = &piece->interval->wait;
	const struct wait *wait = contention_outcome(&analysis->contention, piece->span->task, own);
	uint64_t time = piece->to - piece->from, last_begins = piece->from;
	struct reason *reason =
		charge(analysis, piece, REASON_BLOCKED, kind_of_wait(analysis, piece, wait), time);
	uint32_t waker = stack_at_time_task(analysis->stack_at_time, &wait->to.waker, wait->woken);
	uint32_t owner = own->from.owner == wait->from.owner ? find_owner(analysis, wait) : NO_TASK;

	if (owner != NO_TASK)
		blame_owner(analysis, piece, owner, reason);
	else if (waker != NO_TASK && waker != piece->span->task)
		last_begins = blame_wakers(analysis, piece, wait, waker, reason);
	else if (wait->has_wakeup)
		charge_party(reason, REASON_PARTY, &wait->to.waker, time);
	if (!keep_longest_wait(reason, wait, time))
		return;
	reason->owner = owner;
	reason->was_passed_on = last_begins > piece->from &&
				wait->woken - last_begins < reason->longest_time / PASSING_SHARE;
}

/* Who had the CPU, if no traced task did. Only the first and the last such task are known. */
static struct party untraced_rival(const struct wait *wait)
{
	enum party_kind first = wait->from.rival.kind, last = wait->to.rival.kind;

	if (last == PARTY_IDLE && first == PARTY_UNKNOWN)
		return (struct party){ PARTY_IDLE };
	return (struct party){ first == PARTY_RECORDER && last == first ? first : PARTY_TASK };
}

/*
 * Blames those who ran on the task's CPU, unless switches are missing that would show it. A task
 * that migrates does so at the end of its wait.
 */
static void attribute_queued(struct analysis *analysis, const struct piece *piece)
{
	const struct wait *wait = &piece->interval->wait;
	const use_vec *runs = &analysis->contention.runs;
	uint64_t left = piece->to - piece->from, from = piece->from;
	struct reason *reason = charge(analysis, piece, REASON_QUEUED, 0, left);
	uint32_t cpu = wait->from.rival.kind != PARTY_UNKNOWN || !wait->has_wakeup ?
			       wait->from.cpu :
			       wait->to.cpu;
	struct party rival = untraced_rival(wait);

	if (!wait->has_details)
		return;
	for (const struct resource_use *run = uses_first(runs, cpu, from);
	     run && run->start < piece->to && from < piece->to; run = uses_next(runs, run)) {
		uint64_t start = MAX(run->start, from);

		from = MIN(run->end, piece->to);
		add_span(analysis, run->task, start, from, reason);
		left -= from - start;
	}
	if (left)
		charge_party(reason, REASON_PARTY, &rival, left);
}

static void attribute_waiting(struct analysis *analysis, const struct piece *piece)
{
	const struct wait *wait = &piece->interval->wait;
	struct piece blocked = *piece, queued = *piece;

	wait_coverage_add(analysis->coverage, wait);
	blocked.to = MIN(piece->to, wait->woken);
	queued.from = MAX(piece->from, wait->woken);
	if (blocked.from < blocked.to)
		attribute_blocked(analysis, &blocked);
	if (queued.from < queued.to)
		attribute_queued(analysis, &queued);
}

static bool is_running(const struct trace *trace, uint32_t task, uint64_t time)
{
	struct intervals *intervals = intervals_begin(trace, task, time);
	bool runs = intervals_at(intervals, time)->kind == INTERVAL_RUNNING;

	intervals_end(intervals);
	return runs;
}

/* Time before a task exists is blamed on its parent, if that was running to create it. */
static void attribute_before_start(struct analysis *analysis, const struct piece *piece)
{
	const struct catalog_task *task = &analysis->trace->catalog->tasks.items[piece->span->task];
	uint32_t parent = stack_at_time_task(
		analysis->stack_at_time, &(struct party){ PARTY_TASK, task->parent }, task->start);
	uint64_t from = piece->from;

	if (task->start > from && task->start <= piece->to && parent != NO_TASK &&
	    is_running(analysis->trace, parent, task->start - 1)) {
		add_span(analysis, parent, from, task->start, piece->span->reason);
		from = task->start;
	}
	if (from < piece->to)
		charge(analysis, piece, REASON_STARTING, 0, piece->to - from);
}

/* An interval is partly unknown only where the budget dropped the waits, and so at its end. */
static void attribute_living(struct analysis *analysis, struct piece piece,
			     struct wait_clock *clock)
{
	struct off_cpu off = wait_clock_since(clock, wait_clock_read(clock, piece.from), piece.to,
					      piece.to - piece.from);

	if (off.unknown)
		charge(analysis, &piece, REASON_UNKNOWN, 0, off.unknown);
	piece.to -= off.unknown;
	if (off.unknown && piece.to == piece.from)
		return;
	if (piece.interval->kind == INTERVAL_RUNNING)
		attribute_running(analysis, &piece, off);
	else
		attribute_waiting(analysis, &piece);
}

/* An empty interval is visited too, so that its call is counted. */
static void attribute_span(struct analysis *analysis, const struct span *span,
			   struct intervals *intervals, struct wait_clock *clock)
{
	for (struct piece piece = { span, NULL, span->from }; piece.from < span->to;
	     piece.from = piece.to) {
		piece.interval = piece.interval ? intervals_next(intervals) :
						  intervals_at(intervals, piece.from);
		piece.to = MIN(piece.interval->end, span->to);
		if (piece.interval->kind == INTERVAL_RUNNING ||
		    piece.interval->kind == INTERVAL_WAITING)
			attribute_living(analysis, piece, clock);
		else if (piece.interval->kind == INTERVAL_BEFORE_START)
			attribute_before_start(analysis, &piece);
		else
			charge(analysis, &piece, REASON_ENDING, 0, piece.to - piece.from);
	}
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return compare_numbers(a->task, b->task) ?: compare_numbers(a->from, b->from);
}

/* One pass over each task attributes all its spans, however many small waits they come from. */
static void attribute_round(struct analysis *analysis)
{
	span_vec spans = analysis->spans;
	struct intervals *intervals = NULL;
	struct wait_clock *clock = NULL;

	analysis->spans = (span_vec){ 0 };
	vec_sort(&spans, compare_spans);
	vec_each(span, &spans) {
		if (!intervals) {
			intervals = intervals_begin(analysis->trace, span->task, span->from);
			clock = wait_clock_begin(analysis->trace, span->task, analysis->coverage,
						 span->from);
		}
		attribute_span(analysis, span, intervals, clock);
		if (span == vec_last(&spans) || span[1].task != span->task) {
			intervals_end(intervals);
			wait_clock_end(clock);
			intervals = NULL;
		}
	}
	vec_free(&spans);
}

/* Attributes a span, in halves if its waits do not fit into memory. */
static void analyze(struct analysis *analysis, struct span span)
{
	uint64_t end = span.to, length = end - span.from;

	while (span.from < end) {
		span.to = span.from + MIN(length, end - span.from);
		if (contention_gather(&analysis->contention, analysis->trace,
				      analysis->stack_at_time, span.from, span.to,
				      length > 1 ? MOST_WAITS : SIZE_MAX)) {
			vec_push(&analysis->spans, span);
			for (int round = 0; analysis->spans.count && round < LONGEST_CHAIN; round++)
				attribute_round(analysis);
			vec_free(&analysis->spans);
			span.from = span.to;
		} else {
			length /= 2;
		}
		contention_free(&analysis->contention);
	}
}

struct reason *critical_path_of(const struct stack_history *stacks,
				struct stack_at_time *stack_at_time, const struct slow_call *call,
				struct wait_coverage *coverage)
{
	struct analysis analysis = { stacks->trace, stacks, stack_at_time, coverage };
	struct open_call inferred = { call->start, call->function };
	struct reason *root = allocate(struct reason);

	root->time = call->end - call->start;
	analyze(&analysis, (struct span){ call->start, call->end, call->task, call->depth, root,
					  .inferred = call->is_inferred ? &inferred : NULL });
	reason_conclude(root);
	vec_free(&analysis.waiters);
	return root;
}
