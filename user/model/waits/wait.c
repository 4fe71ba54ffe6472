#include "user/model/waits/wait.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/param.h>

#include "user/base/text.h"

void wait_begin(struct wait *wait, const struct trace *trace, const struct event *first)
{
	bool is_preemption = first->kind == EVENT_ENTRY ? first->function != trace->first_wait :
							  first->manner == SWITCH_PREEMPTED;

	*wait = (struct wait){ first->time, first->time, first->time };
	wait->has_details = wait_start_get(first->values, trace->catalog, &wait->from);
	if (!wait->has_details)
		wait->from.state = is_preemption ? WAIT_PREEMPTED : WAIT_ASLEEP;
}

void wait_finish(struct wait *wait, const struct catalog *catalog, const struct event *last)
{
	wait->end = last->time;
	wait->has_end = last->kind == EVENT_SWITCH_IN ||
			(last->kind == EVENT_EXIT && last->manner != EXIT_UNOBSERVED);
	wait->has_wakeup = wait_end_get(wait->has_end ? last->values : NULL, catalog, &wait->to);
	if (wait->to.ready.name) {
		wait->from.object = wait->to.ready.name;
		wait->from.group = wait->to.ready.group;
		wait->from.identity = wait->to.ready.identity;
		wait->from.role = wait->to.ready.role;
	}
	if (wait->from.state == WAIT_PREEMPTED)
		wait->woken = wait->start;
	else
		wait->woken = wait->end - MIN(wait->to.queued, wait->end - wait->start);
}

const char *wait_state_text(enum wait_state state)
{
	static const char *const texts[WAIT_STATES] = {
		[WAIT_PREEMPTED] = "pre-empted",
		[WAIT_ASLEEP] = "asleep",
		[WAIT_UNINTERRUPTIBLE] = "uninterruptible",
		[WAIT_STOPPED] = "stopped",
		[WAIT_HELD] = "held by uktrace",
	};

	return texts[state];
}

bool wait_is_for_page(const struct wait *wait)
{
	return wait->from.stack && strstr(wait->from.stack, "page_fault");
}

char *wait_cause(const struct wait *wait)
{
	const struct wait_start *from = &wait->from;

	if (from->state != WAIT_ASLEEP && from->state != WAIT_UNINTERRUPTIBLE)
		return text_copy(wait_state_text(from->state));
	if (wait_is_for_page(wait))
		return text_copy("page fault");
	if (from->call && from->object)
		return text_format("%s %s", from->call, from->object);
	if (from->call && from->address)
		return text_format("%s 0x%" PRIx64, from->call, from->address);
	return text_copy(from->call ?: wait_state_text(from->state));
}

char *wait_general_cause(const struct wait *wait)
{
	struct wait general = *wait;

	if (wait->from.group)
		general.from.object = wait->from.group;
	else if (wait->from.object && text_starts_with(wait->from.object, "socket:["))
		general.from.object = "socket";
	return wait_cause(&general);
}

const struct party *wait_culprit(const struct wait *wait)
{
	if (wait->from.state != WAIT_PREEMPTED)
		return &wait->to.waker;
	return wait->from.rival.kind != PARTY_UNKNOWN ? &wait->from.rival : &wait->to.rival;
}

/* SIGCHLD is left out: whether it is what wakes a parent depends on whether that is ptraced. */
char *wait_signal_text(const struct wait *wait)
{
	int signal = (int)wait->to.signal;

	if (!signal || signal == SIGCHLD)
		return text_copy("");
	return sigabbrev_np(signal) ? text_format(" with SIG%s", sigabbrev_np(signal)) :
				      text_format(" with signal %d", signal);
}

static char *task_text(const struct party *party, bool with_id)
{
	if (party->id && with_id)
		return text_format("%s [%u]", party->name ?: "task", party->id);
	return text_copy(party->name ?: (party->id ? "a task" : "an untraced task"));
}

char *party_text(const struct party *party, bool with_id)
{
	static const char *const kinds[PARTY_KINDS] = {
		[PARTY_KERNEL_THREAD] = "kernel thread",
		[PARTY_TIMER] = "timer",
		[PARTY_INTERRUPT] = "interrupt",
		[PARTY_SOFTIRQ] = "softirq",
		[PARTY_RECORDER] = "uktrace",
		[PARTY_IDLE] = "nobody",
	};
	const char *kind = kinds[party->kind];

	if (party->kind == PARTY_TASK)
		return task_text(party, with_id);
	if (!kind)
		return NULL;
	if (!party->name || party->kind == PARTY_RECORDER || party->kind == PARTY_IDLE)
		return text_copy(kind);
	return text_format("%s (%s)", kind, party->name);
}
