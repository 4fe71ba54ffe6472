#include "user/model/stats/call_tree.h"

#include "user/model/lookup/images.h"
#include "user/model/stats/timed_frames.h"
#include "user/model/task_stream.h"
#include "user/model/waits/wait_clock.h"
#include "user/store/plain_runs.h"

#define SHORTCUT_BITS 12

/* An entry of the cache from (parent node, function) to child node, valid for one task. */
struct shortcut {
	uint64_t key;
	uint32_t child, task;
};

struct builder {
	struct call_tree *tree, *callers;
	struct trace *trace;
	struct call_tree_request request;
	struct history images;
	struct table first_images; /* of samples: by path, the first image that has it, plus 1 */
	const struct catalog_task *task;
	timed_stack frames; /* a frame's owner is the node to go back to */
	index_vec functions; /* of the frames, if there is a focus */
	VEC(int8_t) verdicts; /* by function: 1 if it is the focus, -1 if not, 0 if not known yet */
	uint32_t node; /* of the innermost frame that is shown, or NO_NODE */
	uint32_t path; /* in `callers`, while in the focus */
	uint64_t unobserved_ends;
	uint32_t tasks_begun;
	bool in_hidden_wait;
	struct wait_clock *clock; /* if unknown time and short waits are wanted */
	uint64_t unknown, short_waiting; /* its last reading */
	struct shortcut shortcuts[1 << SHORTCUT_BITS];
};

static uint32_t find_child(struct builder *builder, struct call_tree *tree, uint32_t parent,
			   uint32_t function, uint64_t time)
{
	uint32_t name =
		parent ? function_names_get(&builder->trace->names, function)->first : function;
	uint64_t key = (uint64_t)parent << 32 | name;
	uint32_t child = (uintptr_t)table_get(&tree->children, key);

	if (!child) {
		child = tree->nodes.count;
		vec_push(&tree->nodes,
			 { function, builder->task->process, parent, .first_time = time });
		table_put(&tree->children, key, (void *)(uintptr_t)child);
	}
	if (time < tree->nodes.items[child].first_time)
		tree->nodes.items[child].first_time = time;
	return child;
}

static uint32_t find_root(struct builder *builder, struct call_tree *tree, uint64_t time)
{
	uint32_t image =
		builder->request.by_image ?
			history_find(&builder->images, builder->task->process, time, NO_IMAGE) :
			0;

	if (builder->first_images.count && image != NO_IMAGE)
		image = (uintptr_t)table_get(&builder->first_images,
					     builder->trace->catalog->images.items[image].path) -
			1;
	return find_child(builder, tree, NO_NODE, image, time);
}

/* Each worker of a server that was attached to has an image, but their samples are one profile. */
static void merge_images(struct builder *builder)
{
	const struct catalog *catalog = builder->trace->catalog;

	for (uintptr_t i = catalog->images.count; i; i--)
		table_put(&builder->first_images, catalog->images.items[i - 1].path, (void *)i);
}

static bool is_focus(struct builder *builder, uint32_t function)
{
	while (builder->verdicts.count <= function)
		vec_push(&builder->verdicts, 0);
	if (!builder->verdicts.items[function]) {
		struct subject subject = trace_subject(builder->trace, function);

		builder->verdicts.items[function] =
			subject_is_named(&subject, builder->request.focus) ? 1 : -1;
	}
	return builder->verdicts.items[function] > 0;
}

/* Whether a call outside all shown frames is one of the focus. If so, finds the path to it. */
static bool begins_focus(struct builder *builder, const struct event *entry)
{
	if (!is_focus(builder, entry->function))
		return false;
	builder->path = find_root(builder, builder->callers, entry->time);
	vec_each(function, &builder->functions)
		builder->path = find_child(builder, builder->callers, builder->path, *function,
					   entry->time);
	return true;
}

static __attribute__((noinline)) void
enter_slowly(struct builder *builder, const struct event *entry, struct timed_frame *frame)
{
	uint32_t parent = builder->node;

	if (builder->request.focus) {
		vec_push(&builder->functions, entry->function);
		frame->hidden = entry->hidden || (!parent && !begins_focus(builder, entry));
	}
	builder->in_hidden_wait = frame->hidden && trace_is_wait(builder->trace, entry->function);
	if (frame->hidden)
		return;
	builder->node = find_child(builder, builder->tree,
				   parent ?: find_root(builder, builder->tree, entry->time),
				   entry->function, entry->time);
}

static inline struct shortcut *shortcut_for(struct builder *builder, uint64_t key)
{
	return &builder->shortcuts[key * 0x9e3779b97f4a7c15ULL >> (64 - SHORTCUT_BITS)];
}

static inline void enter(struct builder *builder, const struct event *entry)
{
	struct timed_frame *frame = frames_enter(&builder->frames, entry, builder->trace->net);
	uint64_t key = (uint64_t)builder->node << 32 | entry->function;
	struct shortcut *shortcut = shortcut_for(builder, key);

	frame->owner = builder->node;
	if (shortcut->key == key && shortcut->task == builder->tasks_begun && !entry->hidden) {
		builder->node = shortcut->child;
		return;
	}
	enter_slowly(builder, entry, frame);
	if (frame->owner && !frame->hidden && !builder->request.focus)
		*shortcut = (struct shortcut){ key, builder->node, builder->tasks_begun };
}

static void widen_ranges(struct call_node *node, uint64_t total, uint64_t self)
{
	uint64_t times[] = { total, self };

	for (int i = 0; i < 2; i++) {
		node->least[i] =
			!node->calls || times[i] < node->least[i] ? times[i] : node->least[i];
		node->most[i] = times[i] > node->most[i] ? times[i] : node->most[i];
	}
}

static inline void account(struct call_node *node, const struct timed_frame *frame, uint64_t total)
{
	node->frames++;
	node->total += total;
	node->self += total - frame->in_callees;
	node->calls += frame_is_call(frame);
}

static inline void leave(struct builder *builder, const struct event *exit)
{
	uint64_t total, sample = builder->request.sample;
	const struct timed_frame *frame =
		frames_leave(&builder->frames, exit, builder->trace->net, &total);
	struct call_node *nodes = builder->tree->nodes.items, *node = &nodes[builder->node];

	builder->node = frame->owner;
	if (builder->request.focus)
		builder->functions.count--;
	if (builder->in_hidden_wait)
		node->hidden_waiting += total;
	builder->in_hidden_wait = false;
	if (frame->hidden || frame_is_unshown(frame, exit))
		return;
	if (builder->request.wants_ranges && frame_is_call(frame))
		widen_ranges(node, total, total - frame->in_callees);
	account(node, frame, total);
	if (exit->manner == EXIT_UNOBSERVED) {
		builder->unobserved_ends++;
		node->unobserved_ends += node->unobserved_ends < UINT32_MAX;
	}
	if (sample)
		nodes[frame->owner].rounded_off += total < sample ? total : total % sample;
	if (builder->request.focus && !builder->node)
		account(&builder->callers->nodes.items[builder->path], frame, total);
}

static void put_event(void *context, const struct event *event)
{
	if (event->kind == EVENT_ENTRY)
		enter(context, event);
	else if (event->kind == EVENT_EXIT)
		leave(context, event);
}

static void put_with_unknown(void *context, const struct event *event)
{
	struct builder *builder = context;
	struct call_node *node = &builder->tree->nodes.items[builder->node];
	uint64_t unknown = wait_clock_read(builder->clock, event->time).unknown;
	uint64_t short_waiting = wait_clock_short_time(builder->clock);

	if (builder->frames.count && vec_last(&builder->frames)->hidden) {
		node->hidden_unknown += unknown - builder->unknown;
		node->hidden_short_waiting += short_waiting - builder->short_waiting;
	} else {
		node->unknown += unknown - builder->unknown;
		node->short_waiting += short_waiting - builder->short_waiting;
	}
	builder->short_waiting = short_waiting;
	builder->request.coverage->lacks_switches |= builder->node && unknown > builder->unknown;
	builder->unknown = unknown;
	put_event(builder, event);
}

/* The fast path of enter() and leave(), with the state in registers. Stops at a cache miss. */
static void follow_shortcuts(struct builder *builder, struct plain_run *run)
{
	const struct plain_event *event = run->events, *end = event + run->count;
	uint64_t time = run->time;
	struct timed_frame *bottom = builder->frames.items, *top = vec_last(&builder->frames);
	struct call_node *nodes = builder->tree->nodes.items;
	uint64_t sample = builder->request.sample ?: UINT64_MAX, total;
	uint32_t node = builder->node;

	for (; event < end; time += event++->delay) {
		if (plain_is_call(event)) {
			uint64_t key = (uint64_t)node << 32 | event->operation >> 1;
			const struct shortcut *shortcut = shortcut_for(builder, key);

			if (shortcut->key != key || shortcut->task != builder->tasks_begun)
				break;
			*++top =
				(struct timed_frame){ .start = time + event->delay, .owner = node };
			node = shortcut->child;
			continue;
		}
		if (top == bottom || top->manner != ENTRY_CALLED)
			break;
		total = time + event->delay - top->start;
		account(&nodes[node], top, total);
		node = top->owner;
		nodes[node].rounded_off += total < sample ? total : total % sample;
		(--top)->in_callees += total;
	}
	builder->node = node;
	builder->frames.count = top + 1 - bottom;
	*run = (struct plain_run){ event, end - event, time, run->overhead };
}

/* No event is hidden, since a filter never sends runs. */
static void put_run(void *context, const struct plain_run *whole)
{
	struct builder *builder = context;

	vec_reserve(&builder->frames, builder->frames.count + whole->count);
	for (struct plain_run run = *whole; run.count;) {
		struct event event;

		if (builder->frames.count)
			follow_shortcuts(builder, &run);
		if (plain_run_take(&run, &event))
			put_event(builder, &event);
	}
}

static int compare_first_times(const void *left, const void *right, void *context)
{
	const struct call_node *nodes = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return compare_numbers(nodes[a].first_time, nodes[b].first_time) ?: compare_numbers(a, b);
}

static int compare_totals(const void *left, const void *right, void *context)
{
	const struct call_node *nodes = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return compare_numbers(nodes[b].total, nodes[a].total) ?:
		       compare_first_times(left, right, context);
}

/* Leaves out the nodes that have no frame in or below them. A child comes after its parent. */
static void link_nodes(struct call_tree *tree, bool of_samples)
{
	struct call_node *nodes = tree->nodes.items;
	bool *is_needed = allocate_array(bool, tree->nodes.count);
	index_vec order = { 0 };

	for (uint32_t i = tree->nodes.count; --i;) {
		if (!nodes[i].frames && !is_needed[i])
			continue;
		is_needed[nodes[i].parent] = true;
		vec_push(&order, i);
		if (nodes[nodes[i].parent].frames)
			continue;
		nodes[nodes[i].parent].total += nodes[i].total;
		nodes[nodes[i].parent].calls += of_samples ? nodes[i].calls : 0;
	}
	if (order.count)
		qsort_r(order.items, order.count, sizeof(*order.items),
			of_samples ? compare_totals : compare_first_times, nodes);
	while (order.count) {
		uint32_t i = order.items[--order.count];

		nodes[i].next_sibling = nodes[nodes[i].parent].first_child;
		nodes[nodes[i].parent].first_child = i;
	}
	vec_free(&order);
	free(is_needed);
}

static bool lacks_wait_frames(struct builder *builder, uint32_t task)
{
	struct wait_coverage unused = { 0 };
	struct wait_clock *clock =
		wait_clock_begin(builder->trace, task, &unused, builder->trace->start);
	bool has = wait_clock_read(clock, builder->trace->stop).unknown ||
		   wait_clock_short_time(clock);

	wait_clock_end(clock);
	return has;
}

static void add_task(struct builder *builder, uint32_t task, struct event_sink sink)
{
	struct event end;

	builder->tasks_begun++;
	builder->task = &builder->trace->catalog->tasks.items[task];
	builder->clock = NULL;
	builder->unknown = builder->short_waiting = 0;
	if (builder->request.coverage && lacks_wait_frames(builder, task)) {
		builder->clock = wait_clock_begin(builder->trace, task, builder->request.coverage,
						  builder->trace->start);
		sink = (struct event_sink){ put_with_unknown, builder };
	}
	end = task_stream_run(builder->trace, task, sink);
	while (builder->frames.count)
		sink.put(builder, &end);
	wait_clock_end(builder->clock);
}

uint64_t call_tree_build(struct call_tree *tree, struct call_tree *callers, struct trace *trace,
			 const struct call_tree_request *request)
{
	struct builder builder = { tree, callers, trace, *request,
				   images_by_process(trace->catalog) };
	struct event_sink sink = { put_event, &builder,
				   request->focus || request->wants_ranges ? NULL : put_run };

	if (request->by_image && trace->sampled)
		merge_images(&builder);
	vec_push(&tree->nodes, { 0 });
	if (request->focus)
		vec_push(&callers->nodes, { 0 });
	vec_each(task, &trace->tasks)
		add_task(&builder, *task, sink);
	link_nodes(tree, trace->sampled);
	if (request->focus)
		link_nodes(callers, trace->sampled);
	history_free(&builder.images);
	table_clear(&builder.first_images, NULL);
	vec_free(&builder.frames);
	vec_free(&builder.functions);
	vec_free(&builder.verdicts);
	return builder.unobserved_ends;
}

void call_tree_free(struct call_tree *tree)
{
	vec_free(&tree->nodes);
	table_clear(&tree->children, NULL);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t root, uint32_t node, size_t *depth)
{
	const struct call_node *nodes = tree->nodes.items;

	if (nodes[node].first_child) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node != root; node = nodes[node].parent, --*depth)
		if (nodes[node].next_sibling)
			return nodes[node].next_sibling;
	return NO_NODE;
}
