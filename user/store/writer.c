#include "user/store/writer.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/store/catalog_chunk.h"
#include "user/store/format.h"
#include "user/store/plain_runs.h"

#define CHUNK_EVENT_TARGET 65536
#define CHUNK_VALUES_TARGET (1 << 20)

/* How many plain events that come singly are collected before they are encoded. */
#define COLLECTED 128

/* Over all tasks, so that many busy threads cannot each hold a nearly full chunk. */
#define PENDING_EVENT_LIMIT (4 << 20)

/* Under a size limit or in a flight buffer: the bytes of room that one more event needs. */
#define BYTES_A_CHUNK_EVENT 64
#define BYTES_A_PENDING_EVENT 16
#define FEWEST_EVENTS 64

/* Under a limit, this much is kept for the last facts, and a part of that for the end chunk. */
#define ROOM_FOR_FACTS 1024
#define ROOM_FOR_END 64

/* What one thread needs to make a chunk. */
struct packer {
	ZSTD_CCtx *compressor;
	byte_vec payload, output;
};

struct writer {
	struct chunk_sink sink;
	int fd; /* unless the sink is another's */
	int error;
	char *trouble; /* its description */
	uint64_t room; /* in the file */
	bool is_full, is_catalog_cut;
	uint64_t gaps;
	const struct catalog *catalog;
	struct catalog_progress progress;
	struct packer own;
	VEC(struct packer) spare_packers;
	pthread_mutex_t *lock; /* see writer_share() */
	struct table tasks;
	size_t pending_events;
	size_t event_target, values_target, pending_limit;
	struct writer_tally tally, *wanted_tally;
};

struct task_writer {
	struct writer *writer;
	struct chunk_header header;
	struct event_encoder encoder;
	size_t pending_events; /* as of the last check */
	uint64_t pending_calls;
	frame_vec frames;
	uint64_t excess_depth, excess_events; /* of what is past DEPTH_LIMIT, and so left out */
	uint64_t overhead;
	uint32_t name;
	uint32_t plain_count, plain_limit; /* the limit is 0 until a chunk has begun */
	struct plain_event plain[COLLECTED];
};

static int fail_to_write(int error)
{
	return fail(-error, "cannot write the recording: %s", strerror(-error));
}

static int put_in_file(void *context, const struct chunk_header *header __attribute__((unused)),
		       const byte_vec *bytes)
{
	const struct writer *writer = context;
	int error = file_write(writer->fd, bytes->items, bytes->count);

	return error ? fail_to_write(error) : 0;
}

static void note_failure(struct writer *writer, int error)
{
	writer->error = error;
	writer->trouble = text_copy(failure());
}

/* Towards a limit the chunks shrink, so that all tasks end at nearly the same time. */
static void set_targets(struct writer *writer)
{
	uint64_t room = writer->sink.capacity ?: writer->room;

	writer->event_target = MIN(CHUNK_EVENT_TARGET, room / BYTES_A_CHUNK_EVENT + FEWEST_EVENTS);
	writer->values_target = MIN(CHUNK_VALUES_TARGET, room / BYTES_A_PENDING_EVENT);
	writer->pending_limit =
		MIN(PENDING_EVENT_LIMIT, room / BYTES_A_PENDING_EVENT + FEWEST_EVENTS);
}

static bool has_room(struct writer *writer, const struct chunk_header *header, uint64_t needed)
{
	if (!header || header->type == CHUNK_END)
		return true;
	needed += header->type == CHUNK_EVENTS ? ROOM_FOR_FACTS : ROOM_FOR_END;
	writer->is_full |= needed > writer->room;
	if (header->type == CHUNK_EVENTS)
		return !writer->is_full;
	writer->is_catalog_cut |= needed > writer->room;
	return !writer->is_catalog_cut;
}

/* Returns false if the sink has refused it. */
static bool write_output(struct writer *writer, byte_vec *output, const struct chunk_header *header)
{
	int status = 0;

	if (!writer->error && has_room(writer, header, output->count)) {
		status = writer->sink.put(writer->sink.context, header, output);
		writer->room -= status ? 0 : output->count;
		writer->tally.bytes += status ? 0 : output->count;
		set_targets(writer);
	}
	output->count = 0;
	if (status == -ENOBUFS && chunk_sink_may_refuse(header))
		return false;
	if (status)
		note_failure(writer, status);
	return true;
}

/* Any packer but the writer's own is used without the lock. */
static bool write_chunk(struct writer *writer, struct packer *packer, struct chunk_header header,
			struct byte_range noise)
{
	int error = writer->error;

	if (packer != &writer->own)
		pthread_mutex_unlock(writer->lock);
	if (!error)
		error = chunk_put(&packer->output, packer->compressor, header, &packer->payload,
				  noise);
	if (packer != &writer->own)
		pthread_mutex_lock(writer->lock);
	if (error && !writer->error)
		note_failure(writer, fail_to_write(error));
	packer->payload.count = 0;
	return write_output(writer, &packer->output, &header);
}

static void write_catalog(struct writer *writer)
{
	while (!writer->sink.capacity &&
	       catalog_chunk_put(&writer->own.payload, writer->catalog, &writer->progress)) {
		enum limit passed = catalog_progress_check(&writer->progress);

		if (passed && !writer->error)
			note_failure(writer, fail(EFBIG,
						  "the recording ends here, as it would have %s; "
						  "trace less, or for a shorter time",
						  limit_text(passed)));
		write_chunk(writer, &writer->own, (struct chunk_header){ .type = CHUNK_CATALOG },
			    (struct byte_range){ 0 });
	}
}

static void begin_events(struct task_writer *task)
{
	task->header.first_time = task->header.last_time;
	event_encoder_begin(&task->encoder, task->name, &task->frames);
}

static void encode_run(struct task_writer *task, const struct plain_event *events, size_t count)
{
	size_t depth = task->frames.count;

	plain_runs_encode(&task->encoder, events, count, &task->frames);
	task->pending_calls += (count + task->frames.count - depth) / 2;
}

static void encode_plain(struct task_writer *task)
{
	if (task->plain_count)
		encode_run(task, task->plain, task->plain_count);
	task->plain_count = 0;
}

static bool write_events(struct task_writer *task, struct packer *packer)
{
	struct writer *writer = task->writer;
	bool is_taken;

	write_catalog(writer);
	encode_plain(task);
	is_taken = write_chunk(writer, packer, task->header,
			       event_encoder_finish(&task->encoder, &packer->payload));
	if (is_taken) {
		writer->tally.calls += writer->is_full ? 0 : task->pending_calls;
		task->header.sequence++;
		task->header.flags &= ~CHUNK_FOLLOWS_GAP;
	} else {
		writer->gaps += !(task->header.flags & CHUNK_FOLLOWS_GAP);
		task->header.flags |= CHUNK_FOLLOWS_GAP;
	}
	writer->pending_events -= task->pending_events;
	task->pending_calls = task->pending_events = task->plain_limit = 0;
	return is_taken;
}

/* A chunk of no events, which still says which frames are open. */
static void write_bare(struct task_writer *task)
{
	begin_events(task);
	task->header.is_bare = true;
	write_events(task, &task->writer->own);
	task->header.is_bare = false;
}

static void write_pending(struct writer *writer)
{
	write_catalog(writer);
	table_each(slot, &writer->tasks) {
		struct task_writer *task = slot->value;

		if (task->pending_events)
			write_events(task, &writer->own);
	}
}

struct writer *writer_create_for(struct chunk_sink sink, int fd, const struct catalog *catalog,
				 uint64_t limit)
{
	struct writer *writer = allocate(struct writer);

	writer->sink = sink.put ? sink : (struct chunk_sink){ put_in_file, writer };
	writer->fd = fd;
	writer->room = limit ?: UINT64_MAX;
	writer->catalog = catalog;
	writer->own.compressor = ZSTD_createCCtx();
	if (!writer->own.compressor)
		note_failure(writer, fail_to_write(-ENOMEM));
	set_targets(writer);
	file_header_put(&writer->own.output);
	write_output(writer, &writer->own.output, NULL);
	return writer;
}

struct writer *writer_create(int fd, const struct catalog *catalog)
{
	return writer_create_for((struct chunk_sink){ 0 }, fd, catalog, 0);
}

void writer_share(struct writer *writer, pthread_mutex_t *lock)
{
	writer->lock = lock;
	if (!lock && writer->pending_events >= writer->pending_limit)
		write_pending(writer);
}

void writer_keep_tally(struct writer *writer, struct writer_tally *tally)
{
	writer->wanted_tally = writer->sink.capacity ? NULL : tally;
}

int writer_status(const struct writer *writer)
{
	return writer->error ? fail(-writer->error, "%s", writer->trouble) : 0;
}

bool writer_is_full(const struct writer *writer)
{
	return writer->is_full;
}

uint64_t writer_gaps(const struct writer *writer)
{
	return writer->gaps;
}

int writer_flush(struct writer *writer)
{
	write_pending(writer);
	return writer_status(writer);
}

void writer_restate(struct writer *writer, uint32_t number, struct chunk_header header,
		    byte_vec *bytes)
{
	const struct task_writer *task = table_get(&writer->tasks, number);
	struct event_encoder encoder = { 0 };

	if (!task || writer->error)
		return;
	event_encoder_begin(&encoder, task->name, &task->frames);
	header.first_time = header.last_time = MAX(header.first_time, task->header.last_time + 1);
	chunk_put(bytes, writer->own.compressor, header, &writer->own.payload,
		  event_encoder_finish(&encoder, &writer->own.payload));
	writer->own.payload.count = 0;
}

int writer_finish(struct writer *writer)
{
	int status;

	write_pending(writer);
	write_chunk(writer, &writer->own,
		    END_HEADER(writer->is_full ? END_LEAVES_TASKS | END_AT_LIMIT : 0),
		    (struct byte_range){ 0 });
	status = writer_status(writer);
	if (writer->wanted_tally)
		*writer->wanted_tally = writer->tally;
	vec_push(&writer->spare_packers, writer->own);
	vec_each(packer, &writer->spare_packers) {
		ZSTD_freeCCtx(packer->compressor);
		vec_free(&packer->payload);
		vec_free(&packer->output);
	}
	vec_free(&writer->spare_packers);
	table_clear(&writer->tasks, NULL);
	free(writer->trouble);
	free(writer);
	return status;
}

struct task_writer *writer_begin_task(struct writer *writer, uint32_t number)
{
	struct task_writer *task = allocate(struct task_writer);

	task->writer = writer;
	task->header = (struct chunk_header){ .type = CHUNK_EVENTS, .task = number };
	task->name = writer->catalog->tasks.items[number].name;
	table_put(&writer->tasks, number, task);
	return task;
}

static void write_events_unlocked(struct task_writer *task)
{
	typeof(task->writer->spare_packers) *spare = &task->writer->spare_packers;
	struct packer packer =
		spare->count ? spare->items[--spare->count] : (struct packer){ ZSTD_createCCtx() };

	write_events(task, packer.compressor ? &packer : &task->writer->own);
	vec_push(spare, packer);
}

/* While the writer is shared, another task's events may be in the middle of being encoded. */
static void check_limits(struct task_writer *task, bool may_unlock)
{
	struct writer *writer = task->writer;
	size_t events = task->encoder.events - task->encoder.open_frames;

	writer->pending_events += events - task->pending_events;
	task->pending_events = events;
	task->plain_limit = task->frames.count + LONGEST_PLAIN_RUN <= DEPTH_LIMIT ? COLLECTED : 0;
	if (writer->pending_events >= writer->pending_limit && !writer->lock) {
		write_pending(writer);
		return;
	}
	/* A chunk grows with the stack that it repeats, so deep recursion costs linear space. */
	if (events < writer->event_target + 2 * task->encoder.open_frames &&
	    task->encoder.values.count <= writer->values_target)
		return;
	if (may_unlock)
		write_events_unlocked(task);
	else
		write_events(task, &writer->own);
}

static void encode_event(struct task_writer *task, struct event event)
{
	/* The columns hold unsigned differences. */
	if (event.time < task->header.last_time)
		event.time = task->header.last_time;
	if (event.overhead < task->overhead)
		event.overhead = task->overhead;
	task->header.last_time = event.time;
	task->overhead = event.overhead;

	if (!task->pending_events)
		begin_events(task);
	event_encoder_put(&task->encoder, &event);
	task->pending_calls += event.kind == EVENT_ENTRY && event.manner == ENTRY_CALLED;
	if (event.kind == EVENT_ENTRY)
		vec_push(&task->frames, (struct open_frame){ event.time, event.overhead,
							     event.function, event.manner });
	else if (event.kind == EVENT_EXIT && task->frames.count)
		task->frames.count--;
	else if (event.kind == EVENT_TASK_NAME)
		task->name = event.value;
	check_limits(task, false);
}

static void mark_excess(struct task_writer *task)
{
	if (task->excess_events)
		encode_event(task,
			     (struct event){ .kind = EVENT_LOST, .value = task->excess_events });
	task->excess_events = 0;
}

static __attribute__((noinline)) void put_any_event(struct task_writer *task,
						    const struct event *event)
{
	if (event->hidden && event->kind >= EVENT_SWITCH_OUT)
		return;
	encode_plain(task);
	if (task->frames.count == DEPTH_LIMIT &&
	    (event->kind == EVENT_ENTRY || (event->kind == EVENT_EXIT && task->excess_depth))) {
		task->excess_depth += event->kind == EVENT_ENTRY ? 1 : -1;
		task->excess_events++;
		task->plain_limit = 0;
		return;
	}
	mark_excess(task);
	encode_event(task, *event);
}

/* Entries and exits alternate unpredictably, so both take the same path. */
static void put_event(void *context, const struct event *event)
{
	struct task_writer *task = context;
	uint64_t time = event->time, delay = time - task->header.last_time;
	uint64_t is_exit = event->kind;
	uint64_t operation = (uint64_t)event->function << 1 | (is_exit ^ OPERATION_CALL);

	if (task->plain_count == task->plain_limit || is_exit > EVENT_EXIT || event->manner ||
	    ((event->overhead ^ task->overhead) | event->value | (operation | delay) >> 32)) {
		put_any_event(task, event);
		return;
	}
	task->header.last_time = time;
	task->plain[task->plain_count++] = (struct plain_event){ operation, delay };
}

static void put_run(void *context, const struct plain_run *whole)
{
	struct task_writer *task = context;
	pthread_mutex_t *lock = whole->count >= COLLECTED ? task->writer->lock : NULL;
	struct event event = { 0 };

	for (struct plain_run run = *whole; run.count;) {
		size_t count = MIN(run.count, MIN(LONGEST_PLAIN_RUN, task->writer->event_target));

		if (!task->plain_limit || run.time != task->header.last_time ||
		    run.overhead != task->overhead) {
			plain_run_take(&run, &event);
			put_any_event(task, &event);
			continue;
		}
		if (lock)
			pthread_mutex_unlock(lock);
		encode_plain(task);
		encode_run(task, run.events, count);
		if (lock)
			pthread_mutex_lock(lock);
		run.events += count;
		run.count -= count;
		run.time = task->header.last_time = task->encoder.time;
		check_limits(task, lock);
	}
}

struct event_sink task_writer_sink(struct task_writer *task)
{
	return (struct event_sink){ put_event, task, put_run };
}

void task_writer_end(struct task_writer *task)
{
	mark_excess(task);
	task->header.flags |= CHUNK_ENDS_TASK;
	if (!task->pending_events || !write_events(task, &task->writer->own))
		write_bare(task);
	table_remove(&task->writer->tasks, task->header.task);
	vec_free(&task->frames);
	free(task);
}
