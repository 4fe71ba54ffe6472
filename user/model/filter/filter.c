#include "user/model/filter/filter.h"

#include "user/base/error.h"
#include "user/model/filter/time_filter.h"
#include "user/model/filter/trace_on_off.h"
#include "user/store/event_values/short_waits.h"
#include "user/store/event_values/unwinds.h"

#define UNLIMITED UINT32_MAX

struct filter {
	struct rules rules;
	const struct filter_spec *spec;
	uint32_t depth;
	bool reading, net;
	bool wants_callers, defers;
	bool filters_kernel; /* kernel rules exist, and kernel frames may occur */
	struct trace_on_off toggles;
};

/* The filter's state inside one open frame. */
struct scope {
	uint64_t shortest;
	uint32_t function; /* of the frame */
	uint32_t smallest;
	uint32_t levels; /* of -D, left for the frame's callees */
	uint32_t shown_depth; /* how many frames are shown, with this one */
	uint32_t kernel_depth; /* how many of them are in the kernel */
	bool in_user; /* a user frame is open, shown or not */
	bool kernel_selected; /* by -F with @kernel */
	bool selected; /* by -F, or by the lack of any */
	bool excluded; /* by -N, which no -F inside it undoes */
	bool hidden;
	bool is_small; /* rejected by -Z: not even passed as hidden, so it counts as its caller */
	bool began_off;
	bool awaits_exit; /* to be recorded only if it ends with tracing on */
};

struct task_filter {
	struct filter *filter;
	VEC(struct scope) scopes; /* one for the task, and one for each open frame */
	struct task_toggles toggles;
	uint64_t overhead; /* of the last event before the finish */
	bool hides_switch; /* the last switch-out was dropped, so its switch-in is too */
	struct time_filter time_filter;
};

static void read_spec(struct filter *filter)
{
	const struct filter_spec *spec = filter->spec;
	uint32_t actions = filter_spec_actions(spec);

	filter->depth = spec->depth ?: UNLIMITED;
	filter->wants_callers = actions & ACTION_CALLER;
	filter->defers = spec->shortest || spec->starts_off || spec->switched_by_signals ||
			 spec->may_change ||
			 actions & (ACTION_CALLER | ACTION_TIME | ACTION_TRACE_OFF);
	filter->filters_kernel = spec->kernel.only.count || spec->kernel.never.count;
}

struct filter *filter_create(struct filter_spec *spec, const struct catalog *catalog,
			     enum demangling demangling)
{
	struct filter *filter = allocate(struct filter);

	rules_init(&filter->rules, spec, catalog, demangling);
	filter->spec = spec;
	read_spec(filter);
	filter->toggles.finish = NO_FINISH;
	return filter;
}

void filter_reconsider(struct filter *filter)
{
	struct rules old = filter->rules;

	rules_free(&filter->rules);
	rules_init(&filter->rules, old.spec, old.catalog, old.demangling);
	read_spec(filter);
}

void filter_free(struct filter *filter)
{
	if (!filter)
		return;
	rules_free(&filter->rules);
	vec_free(&filter->toggles.all);
	free(filter);
}

static bool has_kernel_frames(const struct catalog *catalog)
{
	vec_each(function, &catalog->functions)
		if (function->in_kernel)
			return true;
	return false;
}

/* Only a notice: the kernel may simply not have run the function. */
static void mention_unmatched(struct rules *rules, pattern_vec *patterns, const char *option)
{
	vec_each(pattern, patterns)
		if (!rules_can_match(rules, pattern))
			notice("%s '%s' matches no kernel frame; `uktrace report --kernel-only` lists them",
			       option, pattern->text);
}

void filter_mention_unmatched(struct filter *filter)
{
	struct rules *rules = &filter->rules;

	if (has_kernel_frames(rules->catalog)) {
		mention_unmatched(rules, &rules->spec->kernel.only, "-F");
		mention_unmatched(rules, &rules->spec->kernel.never, "-N");
	} else if (filter_spec_is_about_kernel(filter->spec)) {
		notice("the recording has no kernel frames; record with -k, as root");
	}
}

void filter_use_for_reading(struct filter *filter, bool net)
{
	filter->filters_kernel =
		filter->spec->kernel.hides_user || has_kernel_frames(filter->rules.catalog);
	filter->reading = filter->toggles.come_in_any_order = true;
	filter->net = net;
}

void filter_expect_kernel(struct filter *filter)
{
	filter->filters_kernel = true;
}

struct rules *filter_rules(struct filter *filter)
{
	return &filter->rules;
}

static bool is_off_at(const struct task_filter *task, uint64_t time)
{
	return trace_on_off_is_off(&task->filter->toggles, &task->toggles, time,
				   task->filter->spec->starts_off);
}

void filter_switch(struct filter *filter, uint64_t time, uint32_t actions)
{
	trace_on_off_take(&filter->toggles, NULL, time, actions);
}

bool filter_has_finished(const struct filter *filter)
{
	return filter->toggles.finish != NO_FINISH;
}

void filter_settle_switching(struct filter *filter)
{
	trace_on_off_settle(&filter->toggles);
}

static bool wants_switch(const struct filter_spec *spec, enum switch_manner manner)
{
	return !spec->no_events && !spec->no_schedule &&
	       !(spec->no_preemption && manner == SWITCH_PREEMPTED);
}

/* Applies --max-stack, --no-sched and --no-libcall. Of the two waits, the second is pre-emption. */
static bool is_unwanted(const struct filter *filter, const struct scope *caller, uint32_t number)
{
	const struct catalog *catalog = filter->rules.catalog;
	const struct catalog_function *function = &catalog->functions.items[number];

	if (filter->spec->deepest && caller->shown_depth >= filter->spec->deepest &&
	    !function->is_wait)
		return true;
	if (function->is_wait)
		return (!caller->shown_depth && !filter->spec->all_events) ||
		       !wants_switch(
			       filter->spec,
			       number - catalog->modules.items[function->module].first_function);
	return filter->spec->no_library_calls && function->library_call;
}

static bool is_too_small(const struct filter *filter, uint32_t number, uint32_t smallest)
{
	const struct catalog_function *function = &filter->rules.catalog->functions.items[number];

	return function->size < smallest && !function->is_wait && !function->in_kernel;
}

/* Returns whether the kernel options hide the frame. A hidden one uses no level of -D. */
static bool apply_kernel_rules(const struct filter *filter, struct scope *scope,
			       const struct catalog_function *function, uint32_t actions)
{
	const struct kernel_filter *kernel = &filter->spec->kernel;

	if (!function->in_kernel) {
		scope->in_user |= !function->is_wait;
		return filter->reading && kernel->hides_user && !function->is_wait;
	}
	scope->kernel_selected |= (bool)(actions & ACTION_KERNEL_FILTER);
	if (kernel->only.count && !scope->kernel_selected)
		return true;
	if (filter->reading && ((!scope->in_user && !kernel->shows_outside) ||
				(kernel->depth && scope->kernel_depth >= kernel->depth)))
		return true;
	scope->kernel_depth += !(actions & ACTION_HIDE);
	return false;
}

/* Turns a copy of the caller's scope into the callee's, by applying its triggers. */
static void enter_scope(struct task_filter *task, struct scope *scope, const struct event *entry,
			const struct trigger *trigger)
{
	const struct filter *filter = task->filter;
	bool is_hidden = trigger->actions & ACTION_HIDE;

	if (filter->filters_kernel)
		is_hidden |= apply_kernel_rules(
			filter, scope, &filter->rules.catalog->functions.items[entry->function],
			trigger->actions);
	scope->function = entry->function;
	scope->hidden = true;
	scope->is_small = scope->began_off = scope->awaits_exit = false;
	scope->excluded |= (bool)(trigger->actions & ACTION_NOTRACE);
	if (trigger->actions & ACTION_TIME)
		scope->shortest = trigger->time;
	if (trigger->actions & ACTION_FILTER) {
		scope->selected = true;
		scope->levels = filter->depth;
	}
	if (scope->excluded || !scope->selected) {
		scope->levels = 0;
		return;
	}
	if (trigger->actions & ACTION_DEPTH)
		scope->levels = trigger->depth;
	if (trigger->actions & ACTION_SIZE)
		scope->smallest = trigger->size;
	if (trigger->actions & TOGGLING && entry->manner == ENTRY_CALLED)
		trace_on_off_take(&task->filter->toggles, &task->toggles, entry->time,
				  trigger->actions);
	scope->is_small = is_too_small(filter, entry->function, scope->smallest);
	if (!scope->levels || is_hidden || scope->is_small)
		return;
	scope->levels -= scope->levels != UNLIMITED;
	scope->hidden = is_unwanted(filter, scope, entry->function);
	scope->shown_depth += !scope->hidden;
}

static void pass(struct task_filter *task, const struct event *event)
{
	if (!event->hidden || task->filter->reading || !event_is_frame(event))
		task->time_filter.output.put(task->time_filter.output.context, event);
}

static void enter(struct task_filter *task, struct event *entry)
{
	struct filter *filter = task->filter;
	struct trigger trigger = rules_for_call(&filter->rules, entry);
	bool is_eligible = !filter->wants_callers || trigger.actions & ACTION_CALLER;
	bool is_certain = trigger.actions & ACTION_TRACE || entry->manner == ENTRY_INHERITED;
	struct scope *scope;

	vec_push(&task->scopes, *vec_last(&task->scopes));
	scope = vec_last(&task->scopes);
	enter_scope(task, scope, entry, &trigger);
	entry->hidden = scope->hidden;
	if (scope->is_small)
		return;
	if (!filter->defers) {
		pass(task, entry);
		return;
	}
	if (entry->manner == ENTRY_CALLED && is_off_at(task, entry->time)) {
		entry->manner = ENTRY_UNSHOWN;
		scope->began_off = true;
		scope->awaits_exit = is_eligible && !filter->reading;
		is_eligible &= filter->reading;
		is_certain = false;
	}
	time_filter_enter(&task->time_filter, entry, scope->shortest, is_eligible, is_certain);
}

static void leave(struct task_filter *task, struct event *exit)
{
	const struct scope *scope = &task->scopes.items[--task->scopes.count];
	bool is_off;

	exit->hidden = scope->hidden;
	if (scope->is_small)
		return;
	if (!task->filter->defers) {
		pass(task, exit);
		return;
	}
	is_off = is_off_at(task, exit->time);
	if (is_off && (exit->manner == EXIT_RETURNED || scope->began_off))
		exit->manner = EXIT_UNSHOWN;
	time_filter_leave(&task->time_filter, exit, scope->awaits_exit && !is_off);
}

/* Whether the task is in kernel frames only, which are hidden without --kernel-full. */
static bool is_outside_user_code(const struct task_filter *task)
{
	const struct scope *scope = vec_last(&task->scopes);

	return task->filter->filters_kernel && task->scopes.count > 1 && !scope->in_user &&
	       !scope->shown_depth;
}

/* As in uftrace, filters on functions apply to events when reading, but not when recording. */
static bool hides_instant(const struct task_filter *task, const struct event *instant)
{
	const struct filter *filter = task->filter;

	if (event_is_throw(instant))
		return !vec_last(&task->scopes)->shown_depth || is_off_at(task, instant->time);
	if (event_is_short_waits(instant) && filter->reading) /* as each of them would be */
		return !vec_last(&task->scopes)->levels || vec_last(&task->scopes)->shortest ||
		       !wants_switch(filter->spec, SWITCH_WAITING) ||
		       is_off_at(task, instant->time);
	if (instant->kind == EVENT_TOPIC_INSTANT)
		return !event_is_lasting(instant) &&
		       (vec_last(&task->scopes)->hidden || is_off_at(task, instant->time));
	if (instant->kind != EVENT_TASK_NAME && instant->kind != EVENT_TASK_EXIT &&
	    instant->kind != EVENT_INSTANT)
		return false;
	if (filter->spec->no_events &&
	    !(filter->spec->keeps_instants && instant->kind == EVENT_INSTANT))
		return true;
	return instant->hidden || is_off_at(task, instant->time) ||
	       (filter->reading && (!vec_last(&task->scopes)->levels ||
				    (is_outside_user_code(task) && !filter->spec->all_events)));
}

/* When a task ends: hides the pending frames that -C rejects. Those that wait only on -t stay. */
static void hide_ineligible(struct task_filter *task)
{
	size_t depth = task->time_filter.frames.count;

	for (struct scope *scope = vec_last(&task->scopes); depth; scope--) {
		if (scope->is_small)
			continue;
		if (!time_filter_hide(&task->time_filter, --depth))
			break;
		scope->hidden = true;
	}
}

static void take_instant(struct task_filter *task, struct event *instant)
{
	if (instant->kind == EVENT_SWITCH_OUT)
		task->hides_switch = !wants_switch(task->filter->spec, instant->manner) ||
				     is_off_at(task, instant->time);
	if (event_is_switch(instant) && task->hides_switch)
		return;
	instant->hidden = hides_instant(task, instant);
	if (instant->kind == EVENT_TASK_EXIT)
		hide_ineligible(task);
	if (task->filter->defers)
		time_filter_put(&task->time_filter, instant, vec_last(&task->scopes)->shortest);
	else
		pass(task, instant);
}

static __attribute__((flatten)) void put_event(void *context, const struct event *given)
{
	struct task_filter *task = context;
	struct event event = *given;

	if (task->toggles.has_finished || event.time > task->filter->toggles.finish) {
		if (event.kind == EVENT_TOPIC_INSTANT && event.topic == TOPIC_LIFECYCLE &&
		    !task->filter->reading)
			take_instant(task, &event); /* so that each begin has its end */
		return;
	}
	task->overhead = event.overhead;
	if (event.kind == EVENT_ENTRY)
		enter(task, &event);
	else if (event.kind != EVENT_EXIT)
		take_instant(task, &event);
	else if (task->scopes.count > 1)
		leave(task, &event);
}

static struct scope outermost_scope(const struct filter *filter)
{
	const struct filter_spec *spec = filter->spec;

	return (struct scope){ .shortest = spec->shortest,
			       .smallest = spec->smallest,
			       .levels = spec->only.count ? 0 : filter->depth,
			       .selected = !spec->only.count };
}

void task_filter_reconsider(struct task_filter *task)
{
	task->scopes.items[0] = outermost_scope(task->filter);
	for (struct scope *scope = task->scopes.items + 1; scope <= vec_last(&task->scopes);
	     scope++) {
		struct event entry = { .function = scope->function, .manner = ENTRY_RESUMED };
		struct trigger trigger = rules_for_call(&task->filter->rules, &entry);
		struct scope old = *scope;

		*scope = scope[-1];
		enter_scope(task, scope, &entry, &trigger);
		scope->hidden = old.hidden;
		scope->is_small = old.is_small;
		scope->began_off = old.began_off;
		scope->awaits_exit = old.awaits_exit;
	}
}

struct task_filter *filter_begin_task(struct filter *filter, struct event_sink output)
{
	struct task_filter *task = allocate(struct task_filter);

	task->filter = filter;
	vec_push(&task->scopes, outermost_scope(filter));
	task->time_filter = (struct time_filter){ output, filter->net, !filter->reading };
	return task;
}

struct event_sink task_filter_sink(struct task_filter *task)
{
	const struct filter_spec *spec = task->filter->spec;

	if (task->filter->defers || task->filter->filters_kernel || spec->only.count ||
	    spec->never.count || spec->triggered.count || spec->locations.count || spec->depth ||
	    spec->deepest || spec->smallest || spec->no_library_calls || spec->no_events ||
	    spec->no_schedule || spec->no_preemption)
		return (struct event_sink){ put_event, task };
	return task->time_filter.output;
}

bool task_filter_hides_call(const struct task_filter *task)
{
	return vec_last(&task->scopes)->hidden;
}

void task_filter_advance(struct task_filter *task, uint64_t now)
{
	time_filter_advance(&task->time_filter, now);
}

void task_filter_amend_end(const struct task_filter *task, struct event *end)
{
	if (end->time >= task->filter->toggles.finish) {
		end->time = task->filter->toggles.finish;
		end->overhead = task->overhead;
	}
	if (is_off_at(task, end->time))
		end->manner = EXIT_UNSHOWN;
}

void task_filter_end(struct task_filter *task)
{
	hide_ineligible(task);
	time_filter_end(&task->time_filter);
	vec_free(&task->scopes);
	free(task);
}
