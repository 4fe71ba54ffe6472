#include "user/model/merge.h"

struct source {
	uint64_t time; /* of the next event, or a lower bound while there is none in the queue */
	uint32_t task;
	bool begun;
	struct task_stream *stream;
	event_vec queue;
	size_t next;
};

struct merge {
	struct trace *trace;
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
	struct merge *merge = allocate(struct merge);
	size_t count = trace->catalog->tasks.count;

	merge->trace = trace;
	merge->sources = allocate_array(struct source, count);
	for (uint32_t task = 0; task < count; task++) {
		merge->sources[task].task = task;
		merge->sources[task].time = reader_task_start(trace->reader, task);
		vec_push(&merge->heap, &merge->sources[task]);
	}
	for (size_t i = count / 2; i--;)
		sift_down(merge, i);
	return merge;
}

void merge_free(struct merge *merge)
{
	vec_each(source, &merge->heap) {
		if ((*source)->stream)
			task_stream_end((*source)->stream);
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
}

static void refill(struct merge *merge, struct source *source)
{
	if (!source->begun)
		source->stream = trace_begin_task(merge->trace, source->task,
						  (struct event_sink){ enqueue, source });
	source->begun = true;
	source->queue.count = source->next = 0;
	while (source->stream && !source->queue.count) {
		if (!task_stream_step(source->stream)) {
			task_stream_end(source->stream);
			source->stream = NULL;
		}
	}
}

const struct event *merge_next(struct merge *merge, uint32_t *task)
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
			*task = source->task;
			return &source->queue.items[source->next++];
		}
	}
	return NULL;
}
