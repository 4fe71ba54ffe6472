#include "user/view/script/feed.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/base/text.h"
#include "user/model/lookup/addresses.h"
#include "user/model/stats/timed_frames.h"
#include "user/store/event_values/lifecycle.h"
#include "user/view/script/fields.h"

struct fed_function {
	char *name; /* NULL until it is met */
	size_t length;
	bool is_wanted;
};

struct fed_task {
	timed_stack frames;
	uint32_t depth;
	bool is_waiting;
};

struct feed {
	struct script *script;
	const struct catalog *catalog;
	struct feed_style style;
	struct details *details;
	struct addresses *addresses;
	VEC(struct fed_function) functions;
	VEC(struct fed_task) tasks;
	struct fields fields;

	/* Of the event at hand. */
	const struct event *event;
	const struct catalog_task *identity;
	struct fed_task *task;
};

/* What uftrace gives as an event's address. */
static const struct {
	const char *name;
	uint32_t id;
} event_ids[] = {
	{ "linux:sched-in", 200001 },  { "linux:sched-out", 200002 },
	{ "linux:task-exit", 200005 }, { "linux:sched-out (pre-empted)", 200007 },
	{ "linux:task-name", 200006 }, { "read:proc/statm", 100001 },
	{ "read:page-fault", 100002 }, { "diff:proc/statm", 100003 },
	{ "diff:page-fault", 100004 }, { "watch:cpu", 100011 },
	{ "watch:var", 100012 },
};

struct feed *feed_create(struct script *script, const struct catalog *catalog,
			 struct feed_style style)
{
	struct feed *feed = allocate(struct feed);

	*feed = (struct feed){ script, catalog, style, details_create(catalog) };
	feed->addresses = addresses_create(catalog, feed->details);
	return feed;
}

void feed_free(struct feed *feed)
{
	vec_each(function, &feed->functions)
		free(function->name);
	vec_each(task, &feed->tasks)
		vec_free(&task->frames);
	vec_free(&feed->functions);
	vec_free(&feed->tasks);
	fields_free(&feed->fields);
	addresses_free(feed->addresses);
	details_free(feed->details);
	free(feed);
}

static const struct fed_function *meet(struct feed *feed, uint32_t number)
{
	const struct catalog_function *known = &feed->catalog->functions.items[number];
	struct fed_function *function;
	struct subject subject;

	while (feed->functions.count <= number)
		vec_push(&feed->functions, { 0 });
	function = &feed->functions.items[number];
	if (function->name)
		return function;
	function->name = text_make_printable(demangle(known->symbol, feed->style.demangling));
	function->length = strlen(function->name);
	subject = details_subject(feed->details, number, function->name, feed->style.demangling);
	subject.in_kernel = false; /* UFTRACE_FUNCS names kernel functions without @kernel */
	function->is_wanted = script_wants_function(feed->script, &subject);
	return function;
}

static void add_number(struct feed *feed, const char *key, uint64_t number)
{
	vec_push(&feed->fields.list, { key, FIELD_UNSIGNED, number });
}

static void begin_context(struct feed *feed, uint32_t depth, uint64_t address, const char *name,
			  size_t length)
{
	fields_clear(&feed->fields);
	add_number(feed, "tid", feed->identity->id);
	add_number(feed, "depth", depth);
	add_number(feed, "timestamp", feed->event->time);
	add_number(feed, "address", address);
	vec_push(&feed->fields.list, { "name", FIELD_TEXT, length, name });
}

/* Returns false if the script does not want the call. */
static bool begin_call(struct feed *feed, enum callback callback)
{
	const struct event *event = feed->event;
	const struct fed_function *function;

	if (!script_has(feed->script, callback))
		return false;
	function = meet(feed, event->function);
	if (!function->is_wanted)
		return false;
	begin_context(feed, feed->task->depth,
		      addresses_find(feed->addresses, event->function, feed->identity->process,
				     event->time),
		      function->name, function->length);
	return true;
}

static void enter(struct feed *feed, const struct event *entry)
{
	frames_enter(&feed->task->frames, entry, feed->style.net);
	if (entry->hidden)
		return;
	if (entry->manner == ENTRY_CALLED && begin_call(feed, CALLBACK_ENTRY)) {
		if (!feed->style.hides_values)
			fields_add_arguments(&feed->fields, entry->values);
		script_call(feed->script, CALLBACK_ENTRY, &feed->fields.list);
	}
	feed->task->depth += entry->manner != ENTRY_UNSHOWN;
}

/* Why a duration is only that of a part of the call, or NULL. */
static const char *partiality(const struct timed_frame *frame, const struct event *exit)
{
	if (exit->manner == EXIT_UNOBSERVED)
		return "end not observed";
	if (frame->manner == ENTRY_RESUMED)
		return "resumed";
	return entry_is_timed(frame->manner) ? NULL : "begun earlier";
}

static void leave(struct feed *feed, const struct event *exit)
{
	const struct timed_frame *frame;
	const char *partial;
	uint64_t duration;

	if (!feed->task->frames.count)
		return;
	frame = frames_leave(&feed->task->frames, exit, feed->style.net, &duration);
	if (frame->hidden)
		return;
	feed->task->depth -= frame->manner != ENTRY_UNSHOWN;
	if (exit->manner > EXIT_UNOBSERVED || !begin_call(feed, CALLBACK_EXIT))
		return;
	add_number(feed, "duration", duration);
	if (!feed->style.hides_values)
		fields_add_result(&feed->fields, exit->values);
	partial = partiality(frame, exit);
	if (partial)
		vec_push(&feed->fields.list, field_of_text("partial", partial));
	script_call(feed->script, CALLBACK_EXIT, &feed->fields.list);
}

/* As in uftrace, an event's depth is always 0. */
static void tell(struct feed *feed, struct field name, struct field details)
{
	uint32_t id = 0;

	if (!script_has(feed->script, CALLBACK_EVENT))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(event_ids) && !id; i++)
		if (strlen(event_ids[i].name) == name.number &&
		    !memcmp(event_ids[i].name, name.text, name.number))
			id = event_ids[i].id;
	begin_context(feed, 0, id, name.text, name.number);
	details.key = "args";
	vec_push(&feed->fields.list, details);
	script_call(feed->script, CALLBACK_EVENT, &feed->fields.list);
}

static void tell_text(struct feed *feed, const char *name, const char *details)
{
	tell(feed, field_of_text(NULL, name), field_of_text(NULL, details));
}

static bool is_shown(const struct feed *feed, const struct event *instant)
{
	return !instant->hidden && (feed->task->depth || feed->style.all_events);
}

static void begin_wait(struct feed *feed, const struct event *event, bool is_preempted)
{
	feed->task->is_waiting = is_shown(feed, event);
	if (feed->task->is_waiting)
		tell_text(feed, is_preempted ? "linux:sched-out (pre-empted)" : "linux:sched-out",
			  "");
}

static void end_wait(struct feed *feed, bool is_seen)
{
	if (feed->task->is_waiting && is_seen)
		tell_text(feed, "linux:sched-in", "");
	feed->task->is_waiting = false;
}

/* Of the two functions that stand for waits, the second is pre-emption. */
static void take_wait(struct feed *feed, const struct event *event)
{
	uint32_t module = feed->catalog->functions.items[event->function].module;

	if (event->kind == EVENT_ENTRY)
		begin_wait(feed, event,
			   event->function != feed->catalog->modules.items[module].first_function);
	else
		end_wait(feed, event->manner == EXIT_RETURNED);
}

static struct field next_text(struct scanner *values)
{
	struct value value;

	if (!values_next(values, &value))
		return field_of_text(NULL, "");
	return (struct field){ NULL, FIELD_TEXT, value.length, value.text };
}

static void take_named_instant(struct feed *feed, const struct event *instant)
{
	struct scanner values = values_begin(instant->values);
	struct field name = next_text(&values);

	tell(feed, name, next_text(&values));
}

_Static_assert(CALLBACKS - CALLBACK_PROCESS_BEGIN == LIFECYCLE_KINDS, "they are in one order");

static void take_lifecycle(struct feed *feed, const struct event *instant)
{
	struct scanner values = values_begin(instant->values);
	struct field name = next_text(&values), details = next_text(&values);
	enum lifecycle_kind kind = lifecycle_kind_named(name.text, name.number);
	enum callback callback = CALLBACK_PROCESS_BEGIN + kind;

	if (kind == LIFECYCLE_KINDS || !script_has(feed->script, callback))
		callback = CALLBACK_LIFECYCLE;
	name.key = "name";
	details.key = "args";
	fields_clear(&feed->fields);
	add_number(feed, "tid", feed->identity->id);
	add_number(feed, "pid", feed->identity->process);
	add_number(feed, "timestamp", instant->time);
	vec_push(&feed->fields.list, name);
	vec_push(&feed->fields.list, details);
	fields_add_named(&feed->fields, &values);
	script_call(feed->script, callback, &feed->fields.list);
}

static void take_instant(struct feed *feed, const struct event *instant)
{
	char *const *texts = feed->catalog->texts.items;
	char details[64];

	if (instant->kind == EVENT_LOST) {
		snprintf(details, sizeof(details), "records=%" PRIu64, instant->value);
		tell_text(feed, "uktrace:lost", details);
	} else if (instant->kind == EVENT_GAP) {
		tell_text(feed, "uktrace:gap", texts[instant->value]);
	} else if (instant->kind == EVENT_DAMAGED) {
		tell_text(feed, "uktrace:damaged", "");
	} else if (instant->kind == EVENT_TOPIC_INSTANT) {
		if (instant->topic == TOPIC_LIFECYCLE)
			take_lifecycle(feed, instant);
	} else if (!is_shown(feed, instant)) {
		return;
	} else if (instant->kind == EVENT_TASK_NAME) {
		snprintf(details, sizeof(details), "comm=\"%s\"", texts[instant->value]);
		tell_text(feed, "linux:task-name", details);
	} else if (instant->kind == EVENT_TASK_EXIT) {
		tell_text(feed, "linux:task-exit", "");
	} else if (instant->kind == EVENT_INSTANT) {
		take_named_instant(feed, instant);
	}
}

void feed_put(struct feed *feed, uint32_t task, const struct event *event)
{
	while (feed->tasks.count <= task)
		vec_push(&feed->tasks, { 0 });
	feed->task = &feed->tasks.items[task];
	feed->identity = &feed->catalog->tasks.items[task];
	feed->event = event;
	if (event_is_frame(event) && feed->catalog->functions.items[event->function].is_wait)
		take_wait(feed, event);
	else if (event->kind == EVENT_ENTRY)
		enter(feed, event);
	else if (event->kind == EVENT_EXIT)
		leave(feed, event);
	else if (event->kind == EVENT_SWITCH_OUT)
		begin_wait(feed, event, event->manner == SWITCH_PREEMPTED);
	else if (event->kind == EVENT_SWITCH_IN)
		end_wait(feed, true);
	else
		take_instant(feed, event);
	if (event->kind == EVENT_TASK_EXIT)
		vec_free(&feed->task->frames);
}
