#include "user/model/waits/stack_history.h"

#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/table.h"
#include "user/base/text.h"
#include "user/store/event_values/samples.h"
#include "user/store/event_values/short_waits.h"
#include "user/store/task_reader.h"

#define BATCH 128
#define LONG_SLEEP MILLISECOND
#define DEEPEST_STACK 1024
#define UNKNOWN_FUNCTION "[unknown"

struct stack_reader {
	struct stack_history *stacks;
	struct trace *trace;
	struct catalog *catalog;
	uint64_t period, last_time;
	struct table functions, children; /* a function's number plus 1; a node */
	struct sample sample;

	/* Of the task that is being read. */
	observation_vec *observations;
	uint32_t last_node;
	struct wait wait;
	bool is_asleep, has_slept, has_lost, was_cut;
};

static bool is_library(const char *module)
{
	return *module != '/' || module[1] == '/' || strstr(text_file_name(module), ".so");
}

static uint32_t add_function(struct stack_reader *reader, const struct sample_frame *frame)
{
	struct catalog *catalog = reader->catalog;
	const char *module = frame->module ? catalog->texts.items[frame->module - 1] : "";
	char *symbol = frame->symbol ? text_copy(catalog->texts.items[frame->symbol - 1]) :
		       *module ? text_format(UNKNOWN_FUNCTION " in %s]", text_file_name(module)) :
				 text_copy(UNKNOWN_FUNCTION "]");

	catalog_add_function_to(catalog, module, symbol)->library_call = is_library(module);
	function_names_grow(&reader->trace->names);
	free(symbol);
	return catalog->functions.count - 1;
}

static uint32_t function_of(struct stack_reader *reader, const struct sample_frame *frame)
{
	uint64_t key = (uint64_t)frame->module << 32 | frame->symbol;
	uintptr_t known = (uintptr_t)table_get(&reader->functions, key);

	if (!known) {
		known = add_function(reader, frame) + 1;
		table_put(&reader->functions, key, (void *)known);
	}
	return known - 1;
}

static uint32_t child_of(struct stack_reader *reader, uint32_t parent, uint32_t function)
{
	struct stack_history *stacks = reader->stacks;
	uint64_t key = (uint64_t)parent << 32 | function;
	uintptr_t node = (uintptr_t)table_get(&reader->children, key);
	struct stack_node above = stacks->nodes.items[parent];
	uint32_t own_depth;

	if (node || above.depth == DEEPEST_STACK)
		return node ?: parent;
	own_depth = function_starts_tasks(reader->trace, function) ?
			    0 :
			    above.own_depth + function_is_own(reader->trace, function);
	node = stacks->nodes.count;
	vec_push(&stacks->nodes, { function, parent, above.depth + 1, own_depth });
	table_put(&reader->children, key, (void *)node);
	return node;
}

/* A stack that lacks its outer frames takes those of the task's last, if the two overlap. */
static uint32_t callers_of_cut(const struct stack_reader *reader, uint32_t outermost)
{
	const struct stack_node *nodes = reader->stacks->nodes.items;
	uint32_t callers = STACKS_ROOT;

	for (uint32_t node = reader->last_node; node != STACKS_ROOT; node = nodes[node].parent)
		if (nodes[node].function == outermost)
			callers = nodes[node].parent;
	return callers;
}

/* A stack that was not unwound to its end cannot be compared with those beside it. */
static uint32_t node_of_sample(struct stack_reader *reader)
{
	struct sample *sample = &reader->sample;
	uint32_t node = STACKS_ROOT;

	if (sample->is_cut)
		node = callers_of_cut(reader, function_of(reader, vec_last(&sample->frames)));
	for (size_t i = sample->frames.count; i--;)
		node = child_of(reader, node, function_of(reader, &sample->frames.items[i]));
	if (sample->is_cut || reader->was_cut)
		sample->kept = UINT32_MAX;
	reader->was_cut = sample->is_cut || (reader->last_node != STACKS_ROOT &&
					     stack_history_common(reader->stacks, reader->last_node,
								  node) == STACKS_ROOT);
	return reader->last_node = node;
}

static void observe(struct stack_reader *reader, struct observation observation)
{
	observation.follows_sleep = reader->has_slept;
	observation.kept = reader->has_lost ? 0 : observation.kept;
	reader->has_slept = reader->has_lost = false;
	vec_push(reader->observations, observation);
}

static void take_stack(struct stack_reader *reader, const struct event *event)
{
	struct sample *sample = &reader->sample;
	struct observation *wait;
	uint32_t node;

	sample_get(event->values, reader->catalog->texts.count, sample);
	if (!sample->frames.count || (event->topic == TOPIC_SAMPLE && reader->is_asleep))
		return;
	node = node_of_sample(reader);
	if (event->topic == TOPIC_SAMPLE) {
		observe(reader, (struct observation){ event->time, event->time,
						      MIN(sample->period ?: reader->period, SECOND),
						      .node = node, .kept = sample->kept,
						      .in_kernel = sample->in_kernel });
		return;
	}
	wait = vec_find(reader->observations, sample->wait_start);
	if (wait && wait->is_wait) {
		wait->node = node;
		wait->kept = MIN(wait->kept, sample->kept);
	}
}

/* Where the sleeps lay in their span is unknown, so they are spread over it from its start. */
static void take_short_waits(struct stack_reader *reader, const struct event *event)
{
	struct short_waits waits = short_waits_get(event);
	observation_vec *observations = reader->observations;
	size_t first = vec_rank(observations, waits.start), gaps = observations->count - first + 1;
	size_t sleeps = MIN(waits.sleeps, gaps);

	for (size_t i = 0; i < sleeps; i++) {
		size_t next = first + i * gaps / sleeps;

		if (next < observations->count)
			observations->items[next].follows_sleep = true;
		else
			reader->has_slept = true;
	}
}

static void begin_sleep(struct stack_reader *reader, const struct event *event)
{
	const struct wait_start *from = &reader->wait.from;

	wait_begin(&reader->wait, reader->trace, event);
	if (from->state != WAIT_ASLEEP && from->state != WAIT_UNINTERRUPTIBLE)
		return;
	reader->is_asleep = true;
	observe(reader,
		(struct observation){
			event->time, UINT64_MAX, .call = from->call, .kept = UINT32_MAX,
			.is_wait = true, .is_uninterruptible = from->state == WAIT_UNINTERRUPTIBLE,
			.is_on_file = from->object && *from->object == '/' &&
				      !text_starts_with(from->object, "/dev/"),
			.is_partial = reader->wait.has_details && from->cpu == UNKNOWN_CPU });
}

static void end_sleep(struct stack_reader *reader, const struct event *event)
{
	struct observation *sleep = vec_last(reader->observations);
	const struct wait *wait = &reader->wait;

	wait_finish(&reader->wait, reader->catalog, event);
	sleep->end = wait->end;
	sleep->weight = wait_blocked(wait);
	sleep->waker = wait->has_wakeup ? wait->to.waker.id : 0;
	sleep->is_partial |= !wait->has_end;
	sleep->file_role = wait->from.role;
	reader->is_asleep = false;
}

static void take(struct stack_reader *reader, const struct event *event)
{
	bool is_loss = reader_marks_loss(reader->trace->reader, event);

	if (reader->is_asleep && (event_ends_wait(event) || is_loss))
		end_sleep(reader, event);
	reader->has_lost |= is_loss;
	if (event->kind == EVENT_SWITCH_OUT)
		begin_sleep(reader, event);
	else if (event_is_short_waits(event))
		take_short_waits(reader, event);
	else if (event->kind == EVENT_TOPIC_INSTANT &&
		 (event->topic == TOPIC_SAMPLE || event->topic == TOPIC_WAIT_STACK))
		take_stack(reader, event);
}

/* A short sleep without a stack says no more than one that was only counted. */
static void drop_short_sleeps(observation_vec *observations)
{
	bool has_slept = false;
	size_t kept = 0;

	vec_each(observation, observations) {
		bool is_dropped = observation->node == STACKS_ROOT &&
				  observation->end - observation->time < LONG_SLEEP;

		observation->follows_sleep |= has_slept;
		has_slept = is_dropped;
		if (!is_dropped)
			observations->items[kept++] = *observation;
	}
	observations->count = kept;
}

static void read_task(struct stack_reader *reader, uint32_t task)
{
	struct task_reader *events = reader_begin_task(reader->trace->reader, task);
	struct event batch[BATCH];

	reader->observations = &reader->stacks->tasks[task];
	reader->last_node = STACKS_ROOT;
	reader->is_asleep = reader->has_slept = reader->has_lost = reader->was_cut = false;
	for (size_t count; (count = task_reader_fill(events, batch, BATCH));) {
		take(reader, batch);
		reader->last_time = MAX(reader->last_time, batch[count - 1].time);
	}
	task_reader_end(events);
	drop_short_sleeps(reader->observations);
}

/* A task that never woke slept at least until the recording's last event. */
static void end_last_sleep(observation_vec *observations, uint64_t time)
{
	struct observation *last = observations->count ? vec_last(observations) : NULL;

	if (!last || last->end != UINT64_MAX)
		return;
	last->end = time;
	last->weight = time - last->time;
	last->is_partial = true;
}

static uint32_t name_of(const struct stack_history *stacks, uint32_t function)
{
	return function_names_get(&stacks->trace->names, function)->first;
}

static void count_spreads(struct stack_history *stacks)
{
	const struct stack_node *nodes = stacks->nodes.items;
	size_t functions = stacks->trace->catalog->functions.count;
	uint32_t *last_stacks = allocate_array(uint32_t, functions);
	bool *is_counted = allocate_array(bool, stacks->nodes.count);

	for (size_t task = 0; task < stacks->trace->catalog->tasks.count; task++) {
		vec_each(observation, &stacks->tasks[task]) {
			uint32_t stack = observation->node;

			for (uint32_t node = is_counted[stack] ? STACKS_ROOT : stack;
			     node != STACKS_ROOT; node = nodes[node].parent) {
				uint32_t name = name_of(stacks, nodes[node].function);

				stacks->spreads[name] += last_stacks[name] != stack;
				last_stacks[name] = stack;
			}
			is_counted[stack] = true;
		}
	}
	free(is_counted);
	free(last_stacks);
}

void stack_history_read(struct stack_history *stacks, struct trace *trace)
{
	struct catalog *catalog = reader_catalog(trace->reader);
	struct stack_reader reader = { stacks, trace, catalog,
				       catalog_number(catalog, PROPERTY_SAMPLE_PERIOD) };

	*stacks = (struct stack_history){
		trace, .tasks = allocate_array(observation_vec, catalog->tasks.count),
		.first_function = catalog->functions.count
	};
	vec_push(&stacks->nodes, { 0 });
	for (uint32_t task = 0; reader.period && task < catalog->tasks.count; task++)
		read_task(&reader, task);
	for (uint32_t task = 0; task < catalog->tasks.count; task++)
		end_last_sleep(&stacks->tasks[task], reader.last_time);
	stacks->spreads = allocate_array(uint32_t, catalog->functions.count);
	count_spreads(stacks);
	vec_free(&reader.sample.frames);
	table_clear(&reader.functions, NULL);
	table_clear(&reader.children, NULL);
}

void stack_history_free(struct stack_history *stacks)
{
	for (size_t task = 0; task < stacks->trace->catalog->tasks.count; task++)
		vec_free(&stacks->tasks[task]);
	free(stacks->tasks);
	free(stacks->spreads);
	vec_free(&stacks->nodes);
}

const struct observation *stack_history_wait(const struct stack_history *stacks, uint32_t task,
					     uint64_t start)
{
	const struct observation *wait = vec_find(&stacks->tasks[task], start);

	return wait && wait->is_wait && wait->node != STACKS_ROOT ? wait : NULL;
}

void stack_history_path(const struct stack_history *stacks, uint32_t node, index_vec *functions)
{
	const struct stack_node *nodes = stacks->nodes.items;

	vec_reserve(functions, nodes[node].depth);
	functions->count = nodes[node].depth;
	for (; node != STACKS_ROOT; node = nodes[node].parent)
		functions->items[nodes[node].depth - 1] = nodes[node].function;
}

uint32_t stack_history_common(const struct stack_history *stacks, uint32_t a, uint32_t b)
{
	const struct stack_node *nodes = stacks->nodes.items;

	while (a != b) {
		if (a > b)
			a = nodes[a].parent;
		else
			b = nodes[b].parent;
	}
	return a;
}

uint32_t stack_history_branch(const struct stack_history *stacks, uint32_t frame, uint32_t node)
{
	while (node > frame && stacks->nodes.items[node].parent != frame)
		node = stacks->nodes.items[node].parent;
	return node > frame ? node : STACKS_ROOT;
}

size_t stack_history_spread(const struct stack_history *stacks, uint32_t function)
{
	return stacks->spreads[name_of(stacks, function)];
}

bool function_is_named(struct trace *trace, uint32_t function)
{
	const char *symbol = trace->catalog->functions.items[function].symbol;

	return !strstr(symbol, "+0x") && !text_starts_with(symbol, UNKNOWN_FUNCTION);
}

bool function_starts_tasks(struct trace *trace, uint32_t function)
{
	return text_is_any(trace_name(trace, function), "_start", "__libc_start*", "start_thread",
			   "clone", "clone3", "__clone*");
}
