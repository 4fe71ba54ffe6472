#include "user/view/text/explanation.h"

#include <inttypes.h>
#include <sys/param.h>

#include "user/base/text.h"
#include "user/model/lookup/budget_drops.h"
#include "user/view/text/call_paths.h"
#include "user/view/wait_text.h"

#define PATH_WIDTH 48
#define MOST_UNPROBED 4
#define NO_TIME UINT64_MAX

/* The levels of detail that are tried in turn, until the text fits. */
static const struct detail_level {
	unsigned least_percent; /* of the call, that a line must stand for */
	bool names_wakers; /* also traced ones, which the lines below name anyway */
} detail_levels[] = { { 4, true },   { 10, true },  { 10, false },
		      { 20, false }, { 35, false }, { 51, false } };

struct writer {
	const struct explanation *explanation;
	struct trace *trace;
	uint64_t least;
	bool names_wakers;
	text_list lines;
};

static void add_line(struct writer *writer, unsigned level, uint64_t time, char *text)
{
	screen_add_timed(&writer->lines, level, time == NO_TIME ? "" : duration_text(time).text,
			 text);
}

/* "a > b > c". Of the calls below the program's own code, only the first and the last are named. */
static char *path_text(struct trace *trace, const struct hotspots *hotspots, uint32_t last)
{
	const struct hotspot_node *nodes = hotspots->nodes.items;
	char *path = call_path_name(trace, nodes[last].function);
	bool has_own = function_is_own_and_named(trace, nodes[last].function);

	for (uint32_t node = nodes[last].parent; node != HOTSPOTS_ROOT; node = nodes[node].parent) {
		uint32_t parent = nodes[node].parent;
		bool is_own = function_is_own(trace, nodes[node].function);
		char *longer;

		if (!is_own && parent != HOTSPOTS_ROOT &&
		    !function_is_own(trace, nodes[parent].function))
			continue;
		longer = call_path_name(trace, nodes[node].function);
		sentence_add(&longer, text_format(" > %s", path));
		if (has_own && strlen(longer) > PATH_WIDTH) {
			free(longer);
			break;
		}
		free(path);
		path = longer;
		has_own |= function_is_own_and_named(trace, nodes[node].function);
	}
	return path;
}

static bool may_be_running(const struct reason *reason)
{
	return reason->kind == REASON_RUNNING || reason->kind == REASON_UNKNOWN;
}

static char *hotspot_text(struct writer *writer, const struct reason *reason,
			  const struct hotspot *hotspot)
{
	const struct hotspot_node *node = &reason->hotspots.nodes.items[hotspot->node];
	bool is_spread = node->self < hotspot->time / 4 * 3 && reason->kind != REASON_QUEUED;
	char *text, *heaviest;

	if (hotspot->node == HOTSPOTS_ROOT) {
		text = text_copy(is_spread ? "in many functions" : "outside the traced functions");
	} else {
		text = text_copy("in ");
		sentence_add(&text, path_text(writer->trace, &reason->hotspots, hotspot->node));
		if (is_spread)
			sentence_add(&text, text_copy(" and below"));
		else if (hotspot->has_hotspots_below && may_be_running(reason))
			sentence_add(&text, text_copy(" itself"));
		if (node->calls > 1 && may_be_running(reason))
			sentence_add(&text, text_format(" (%" PRIu64 " calls)", node->calls));
	}
	if (!is_spread || (hotspot->node != HOTSPOTS_ROOT && hotspot->heaviest == node->function))
		return text;
	heaviest = call_path_name(writer->trace, hotspot->heaviest);
	sentence_add(&text, text_format(", led by %s with %s", heaviest,
					duration_text(hotspot->heaviest_time).text));
	free(heaviest);
	return text;
}

static bool is_sleep(const struct wait *wait)
{
	return wait->from.state == WAIT_ASLEEP && wait->from.call &&
	       strstr(wait->from.call, "nanosleep");
}

static const char *verb_of(const struct writer *writer, const struct reason *reason)
{
	static const char *const verbs[] = {
		[REASON_RUNNING] = "ran",
		[REASON_PROBES] = "ran uktrace's probes (an estimate)",
		[REASON_UNKNOWN] = "ran or waited",
		[REASON_BLOCKED] = "was blocked",
		[REASON_QUEUED] = "waited for a CPU",
		[REASON_SHORT_BLOCKED] = "was blocked in waits too short to record",
		[REASON_SHORT_QUEUED] = "waited for a CPU in waits too short to record",
		[REASON_STARTING] = "was starting, or not traced yet",
		[REASON_ENDING] = "was exiting, or no longer traced",
	};

	if (reason->kind == REASON_RUNNING && !writer->explanation->knows_waits)
		return verbs[REASON_UNKNOWN];
	if (reason->kind != REASON_BLOCKED)
		return verbs[reason->kind];
	if (reason->longest.from.state == WAIT_HELD)
		return "was held by uktrace";
	if (reason->longest.from.state == WAIT_STOPPED)
		return "was stopped";
	return is_sleep(&reason->longest) ? "slept" : verbs[reason->kind];
}

/* Names the task only below the top level, where it is not the call's own. */
static char *begin_sentence(const struct writer *writer, const struct reason *reason,
			    unsigned level)
{
	struct party party = { PARTY_TASK, writer->trace->catalog->tasks.items[reason->task].id,
			       reason->task_name };
	char *text = text_copy(level ? "while " : "");

	if (level) {
		sentence_add(&text, party_text(&party, !reason->has_other_tasks));
		sentence_add(&text, text_copy(reason->has_other_tasks ? " (several tasks) " : " "));
	}
	sentence_add(&text, text_copy(verb_of(writer, reason)));
	if (reason->count > 1 && (reason->kind == REASON_BLOCKED || reason->kind == REASON_QUEUED))
		sentence_add(&text, text_format(" %" PRIu64 " times", reason->count));
	return text;
}

static void append_cause(char **text, const struct reason *reason)
{
	const struct wait *wait = &reason->longest;
	char *cause;

	if (reason->kind != REASON_BLOCKED || !wait->has_details ||
	    wait->from.state > WAIT_UNINTERRUPTIBLE || is_sleep(wait))
		return;
	cause = wait_cause(wait);
	sentence_add(text,
		     text_format(" (%s%s)", cause, reason->has_other_objects ? " and others" : ""));
	free(cause);
}

/* A hotspot's callees, from running time if that has them: probes may have gone with the waits. */
static index_vec callees_seen(const struct reason *parent, const struct reason *reason,
			      const struct hotspot *hotspot)
{
	const struct hotspots *hotspots = &reason->hotspots;
	uint32_t node = hotspot->node;

	vec_each(sibling, &parent->reasons) {
		uint32_t same = (*sibling)->kind == REASON_RUNNING ?
					hotspots_counterpart(&(*sibling)->hotspots,
							     &reason->hotspots, hotspot->node) :
					HOTSPOTS_ROOT;

		if (same != HOTSPOTS_ROOT) {
			hotspots = &(*sibling)->hotspots;
			node = same;
		}
	}
	return hotspots_callees(hotspots, node);
}

/* Names the dropped callees, longest first by what they took while they still had probes. */
static void add_unprobed(struct writer *writer, const struct reason *parent,
			 const struct reason *reason, const struct hotspot *hotspot, unsigned level)
{
	const struct catalog *catalog = writer->trace->catalog;
	index_vec callees = { 0 };
	size_t named = 0;
	char *text = text_copy("including callees that lost their probes:");

	if (may_be_running(reason) && hotspot->node != HOTSPOTS_ROOT &&
	    dropped_function(catalog, NULL))
		callees = callees_seen(parent, reason, hotspot);
	vec_each(callee, &callees) {
		if (named == MOST_UNPROBED ||
		    !dropped_function(catalog, trace_name(writer->trace, *callee)))
			continue;
		sentence_add(&text, text_copy(named++ ? ", " : " "));
		sentence_add(&text, call_path_name(writer->trace, *callee));
	}
	if (named)
		add_line(writer, level, NO_TIME, text);
	else
		free(text);
	vec_free(&callees);
}

static bool has_unprobed_frames(const struct reason *reason)
{
	vec_each(stack, &reason->hotspots.stacks)
		if (stack->to != stack->from)
			return true;
	return false;
}

/*
 * A reason's line with the frames that hold nearly all of it, and one for each branch below. What a
 * task ran that merely had the CPU gets no extra lines.
 */
static void add_stacks(struct writer *writer, const struct reason *parent,
		       const struct reason *reason, unsigned level)
{
	struct place_texts places = call_paths_of_hotspots(
		writer->explanation->stacks, &reason->hotspots,
		parent->kind == REASON_QUEUED ? UINT64_MAX : MIN(writer->least, reason->time / 2),
		!may_be_running(reason));
	char *text = begin_sentence(writer, reason, level);

	if (places.trunk)
		sentence_add(&text, text_format(" in %s", places.trunk));
	if (may_be_running(reason))
		sentence_add(&text, text_copy(" (estimated from samples)"));
	append_cause(&text, reason);
	add_line(writer, level, reason->time, text);
	vec_each(branch, &places.branches)
		add_line(writer, level + 1, branch->time, branch->text);
	vec_free(&places.branches);
	free(places.trunk);
}

/* A reason's line, and one for each hotspot. Where a task was pre-empted gets no extra lines. */
static void add_places(struct writer *writer, const struct reason *parent,
		       const struct reason *reason, unsigned level)
{
	hotspot_vec hotspots =
		hotspots_find(&reason->hotspots, reason->kind == REASON_QUEUED ?
							 reason->time / 10 * 9 :
							 MIN(writer->least, reason->time / 2));
	bool is_single = hotspots.count && (hotspots.items[0].time >= reason->time / 10 * 9 ||
					    (hotspots.count == 1 && !may_be_running(reason)));
	char *text = begin_sentence(writer, reason, level);

	if (is_single && (hotspots.items[0].node != HOTSPOTS_ROOT ||
			  (reason->kind != REASON_QUEUED &&
			   !stack_history_has_stacks(writer->explanation->stacks)))) {
		sentence_add(&text, text_copy(hotspots.items[0].time >= reason->time / 10 * 9 ?
						      " " :
						      " mostly "));
		sentence_add(&text, hotspot_text(writer, reason, &hotspots.items[0]));
	}
	append_cause(&text, reason);
	add_line(writer, level, reason->time, text);
	if (is_single)
		add_unprobed(writer, parent, reason, &hotspots.items[0], level);
	for (size_t i = 0; i < hotspots.count && !is_single; i++) {
		add_line(writer, level + 1, hotspots.items[i].time,
			 hotspot_text(writer, reason, &hotspots.items[i]));
		add_unprobed(writer, parent, reason, &hotspots.items[i], level + 1);
	}
	vec_free(&hotspots);
}

static void add_owner(struct writer *writer, const struct reason *reason, unsigned level)
{
	const struct wait *wait = &reason->longest;
	struct position owner =
		stack_at_time_at(writer->explanation->stack_at_time, reason->owner, wait->start);

	add_line(writer, level, NO_TIME,
		 text_format("never got the lock, which %s [%u] held", owner.task_name,
			     wait->from.owner));
}

static void add_waker(struct writer *writer, const struct reason *reason, unsigned level)
{
	struct stack_at_time *stack_at_time = writer->explanation->stack_at_time;
	const struct wait *wait = &reason->longest;
	char *text;

	if (reason->kind != REASON_BLOCKED || !writer->names_wakers)
		return;
	if (reason->owner != NO_TASK) {
		add_owner(writer, reason, level);
		return;
	}
	if (stack_at_time_task(stack_at_time, &wait->to.waker, wait->woken) == NO_TASK)
		return;
	text = reason->count > 1 ? text_format("its longest wait, %s, was ended by ",
					       duration_text(reason->longest_time).text) :
				   text_copy("woken by ");
	sentence_add(&text, stack_at_time_culprit(stack_at_time, wait, true));
	if (reason->was_passed_on)
		sentence_add(&text, text_copy(", which only passed it on"));
	add_line(writer, level, NO_TIME, text);
}

static void add_party(struct writer *writer, const struct reason *parent,
		      const struct reason *reason, unsigned level)
{
	static const char *const articles[PARTY_KINDS] = { [PARTY_KERNEL_THREAD] = "a ",
							   [PARTY_TIMER] = "a ",
							   [PARTY_INTERRUPT] = "an ",
							   [PARTY_SOFTIRQ] = "a " };
	bool is_all = reason->time >= parent->time / 10 * 9 &&
		      parent->time - reason->time < writer->least;
	const char *rivals = least_wait_until(writer->trace->catalog, UINT64_MAX) ?
				     "other tasks" :
				     "untraced tasks";
	char *party = party_text(&reason->party, !reason->has_other_tasks), *text;

	if (reason->kind == REASON_DEADLOCK)
		text = text_format("never got the lock, which %s held: a deadlock", party);
	else if (parent->kind == REASON_QUEUED && reason->party.kind == PARTY_IDLE)
		text = text_copy("while an idle CPU woke up");
	else if (parent->kind == REASON_QUEUED)
		text = text_format("while %s had it",
				   reason->party.kind == PARTY_TASK ? rivals : party);
	else if (!party)
		text = text_copy("woken by something that the kernel did not report");
	else if (reason->party.kind == PARTY_TASK && reason->party.id)
		text = text_format("woken by %s, which was not traced", party);
	else
		text = text_format("woken by %s%s", articles[reason->party.kind] ?: "", party);
	if (reason->kind == REASON_PARTY && parent->kind == REASON_BLOCKED && is_all)
		sentence_add(&text, wait_signal_text(&parent->longest));
	if (reason->party.kind == PARTY_RECORDER && parent->longest.from.state == WAIT_HELD)
		free(text);
	else
		add_line(writer, level - is_all, is_all ? NO_TIME : reason->time, text);
	free(party);
}

/* Whether all before a reason is time in queues, which says nothing of what the call was doing. */
static bool follows_queues(const struct reason *parent, size_t index)
{
	while (index--)
		if (parent->reasons.items[index]->kind != REASON_QUEUED &&
		    parent->reasons.items[index]->kind != REASON_SHORT_QUEUED)
			return false;
	return true;
}

/* The largest reason is told even if it is small, so that no chain stops short of its cause. */
static bool is_told(const struct writer *writer, const struct reason *parent, size_t index)
{
	uint64_t time = parent->reasons.items[index]->time;

	if (parent->kind == REASON_CALL && stack_history_has_stacks(writer->explanation->stacks) &&
	    follows_queues(parent, index))
		return true;
	return time && (time >= writer->least ||
			(!index && (parent->kind == REASON_CALL || time >= parent->time / 3)));
}

struct step {
	const struct reason *reason;
	size_t next;
};

static void add_reasons(struct writer *writer)
{
	VEC(struct step) path = { 0 };

	vec_push(&path, { writer->explanation->reasons });
	while (path.count) {
		const struct reason *parent = vec_last(&path)->reason, *reason;
		size_t index = vec_last(&path)->next++;
		unsigned level = path.count - 1;

		if (index == parent->reasons.count || !is_told(writer, parent, index)) {
			path.count--;
			continue;
		}
		reason = parent->reasons.items[index];
		if (reason->kind == REASON_PARTY || reason->kind == REASON_DEADLOCK) {
			add_party(writer, parent, reason, level);
			continue;
		}
		if (!index && level)
			add_waker(writer, parent, level - 1);
		if (has_unprobed_frames(reason))
			add_stacks(writer, parent, reason, level);
		else
			add_places(writer, parent, reason, level);
		vec_push(&path, { reason });
	}
	vec_free(&path);
}

text_list explanation_lines(const struct explanation *explanation, size_t room)
{
	struct writer writer = { explanation, explanation->trace };

	for (size_t i = 0; i < ARRAY_SIZE(detail_levels) && (!i || writer.lines.count > room);
	     i++) {
		text_list_free(&writer.lines);
		writer.least = explanation->reasons->time / 100 * detail_levels[i].least_percent;
		writer.names_wakers = detail_levels[i].names_wakers;
		explanation_add_heading(explanation, &writer.lines);
		add_reasons(&writer);
	}
	/* The start of a chain and its end matter most. */
	if (writer.lines.count > room)
		screen_cut(&writer.lines, room);
	return writer.lines;
}
