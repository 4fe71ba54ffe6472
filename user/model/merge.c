#include "user/model/merge.h"

#include "user/model/task_stream.h"
#include "user/store/values.h"

struct source {
	uint64_t time; /* of the next event, or a lower bound while there is none in the queue */
	uint32_t task;
	bool begun;
	struct task_stream *stream;
	event_vec queue;
	size_t next;
	bool has_values;
	struct event end;
};

struct merge {
	struct trace *trace;
	uint64_t from;
	struct source *sources;
	VEC(struct source *) heap;
};

static bool precedes(const struct source *a, const struct source *b)
{
	return a->time != b->time ? a->time < b->time : a->task < b->task;
}

static void sift_down(struct merge *merge, size_t at)
{
	struct source **heap = merge->heap.items, *sinking = heap[at];

	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		if (child + 1 < merge->heap.count && precedes(heap[child + 1], heap[child]))
			child++;
		if (!precedes(heap[child], sinking))
			break;
		heap[at] = heap[child];
	}
	heap[at] = sinking;
}

struct merge *merge_create(struct trace *trace)
{
	return merge_create_near(trace, &trace->tasks, 0);
}

struct merge *merge_create_near(struct trace *trace, const index_vec *tasks, uint64_t time)
{
	struct merge *merge = allocate(struct merge);
	size_t count = trace->catalog->tasks.count;

	merge->trace = trace;
	merge->from = time;
	merge->sources = allocate_array(struct source, count);
	vec_each(number, tasks) {
		uint32_t task = *number;

		merge->sources[task].task = task;
		merge->sources[task].time = reader_task_start(trace->reader, task);
		vec_push(&merge->heap, &merge->sources[task]);
	}
	for (size_t i = merge->heap.count / 2; i--;)
		sift_down(merge, i);
	return merge;
}

static void empty_queue(struct source *source)
{
	if (source->has_values)
		vec_each(event, &source->queue)
			event_free_values(event);
	source->has_values = false;
	source->queue.count = source->next = 0;
}

void merge_free(struct merge *merge)
{
	vec_each(source, &merge->heap) {
		if ((*source)->stream)
			task_stream_end((*source)->stream);
		empty_queue(*source);
		vec_free(&(*source)->queue);
	}
	vec_free(&merge->heap);
	free(merge->sources);
	free(merge);
}

static void enqueue(void *context, const struct event *event)
{
	struct source *source = context;

	vec_push(&source->queue, *event);
	if (event->value) {
		event_keep_values(vec_last(&source->queue));
		source->has_values = true;
	}
}

static void refill(struct merge *merge, struct source *source)
{
	if (!source->begun) {
		source->stream = task_stream_begin(merge->trace, source->task,
						   (struct event_sink){ enqueue, source });
		task_stream_seek(source->stream, merge->from);
	}
	source->begun = true;
	empty_queue(source);
	while (source->stream && !source->queue.count) {
		if (!task_stream_step(source->stream)) {
			source->end = task_stream_end(source->stream);
			source->stream = NULL;
		}
	}
}

/* How many of the first source's queued events precede those of all other sources. */
static size_t count_leading(const struct merge *merge)
{
	struct source *const *heap = merge->heap.items, *rival;
	struct source first = *heap[0];
	size_t end = first.next + 1;

	if (merge->heap.count == 1)
		return first.queue.count - first.next;
	rival = merge->heap.count > 2 && precedes(heap[2], heap[1]) ? heap[2] : heap[1];
	for (; end < first.queue.count; end++) {
		first.time = first.queue.items[end].time;
		if (!precedes(&first, rival))
			break;
	}
	return end - first.next;
}

size_t merge_next(struct merge *merge, const struct event **events, uint32_t *task)
{
	while (merge->heap.count) {
		struct source *source = merge->heap.items[0];

		if (source->next == source->queue.count)
			refill(merge, source);
		if (source->queue.count) {
			source->time = source->queue.items[source->next].time;
		} else {
			vec_free(&source->queue);
			vec_remove(&merge->heap, &merge->heap.items[0]);
		}
		if (merge->heap.count)
			sift_down(merge, 0);
		if (source->queue.count && merge->heap.items[0] == source) {
			size_t count = count_leading(merge);

			*task = source->task;
			*events = &source->queue.items[source->next];
			source->next += count;
			return count;
		}
	}
	return 0;
}

const struct event *merge_end_of(const struct merge *merge, uint32_t task)
{
	return &merge->sources[task].end;
}
