#include "user/store/writer.h"

#include <errno.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/file.h"
#include "user/store/catalog_chunk.h"
#include "user/store/event_chunk.h"
#include "user/store/format.h"

#define CHUNK_EVENT_TARGET 65536
#define CHUNK_VALUES_TARGET (1 << 20)

/* How many plain events are collected before they are encoded. */
#define PLAIN_RUN 128

/* Over all tasks, so that many busy threads cannot each hold a nearly full chunk. */
#define PENDING_EVENT_LIMIT (4 << 20)

struct writer {
	int fd, error;
	const struct catalog *catalog;
	struct catalog_progress progress;
	ZSTD_CCtx *compressor;
	byte_vec payload, output;
	struct table tasks;
	size_t pending_events;
};

struct task_writer {
	struct writer *writer;
	struct chunk_header header;
	struct event_encoder encoder;
	size_t pending_events; /* as of the last check */
	frame_vec frames;
	uint64_t overhead;
	uint32_t name;
	uint32_t plain_count, plain_limit; /* the limit is 0 until a chunk has begun */
	struct plain_event plain[PLAIN_RUN];
};

static void write_output(struct writer *writer)
{
	if (!writer->error)
		writer->error = file_write(writer->fd, writer->output.items, writer->output.count);
	writer->output.count = 0;
}

static void write_chunk(struct writer *writer, struct chunk_header header, struct byte_range noise)
{
	if (!writer->error)
		writer->error = chunk_put(&writer->output, writer->compressor, header,
					  &writer->payload, noise);
	writer->payload.count = 0;
	write_output(writer);
}

static void write_catalog(struct writer *writer)
{
	while (catalog_chunk_put(&writer->payload, writer->catalog, &writer->progress))
		write_chunk(writer, (struct chunk_header){ .type = CHUNK_CATALOG },
			    (struct byte_range){ 0 });
}

static void begin_events(struct task_writer *task)
{
	task->header.first_time = task->header.last_time;
	event_encoder_begin(&task->encoder, task->name, &task->frames);
}

static void encode_plain(struct task_writer *task)
{
	if (task->plain_count)
		event_encoder_put_plain(&task->encoder, task->plain, task->plain_count,
					&task->frames);
	task->plain_count = 0;
}

static void write_events(struct task_writer *task)
{
	struct writer *writer = task->writer;

	write_catalog(writer);
	encode_plain(task);
	write_chunk(writer, task->header, event_encoder_finish(&task->encoder, &writer->payload));
	task->header.sequence++;
	writer->pending_events -= task->pending_events;
	task->pending_events = task->plain_limit = 0;
}

static void write_pending(struct writer *writer)
{
	write_catalog(writer);
	table_each(slot, &writer->tasks) {
		struct task_writer *task = slot->value;

		if (task->pending_events)
			write_events(task);
	}
}

static struct writer *writer_on(int fd, const struct catalog *catalog)
{
	struct writer *writer = allocate(struct writer);

	writer->fd = fd;
	writer->catalog = catalog;
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		writer->error = -ENOMEM;
	return writer;
}

struct writer *writer_create(int fd, const struct catalog *catalog)
{
	struct writer *writer = writer_on(fd, catalog);

	file_header_put(&writer->output);
	write_output(writer);
	return writer;
}

struct writer *writer_reopen(int fd, const struct catalog *catalog, off_t end)
{
	struct writer *writer = writer_on(fd, catalog);

	writer->progress = catalog_progress_of(catalog);
	if (lseek(fd, end, SEEK_SET) < 0)
		writer->error = -errno;
	return writer;
}

int writer_flush(struct writer *writer)
{
	write_pending(writer);
	if (!writer->error)
		return 0;
	return fail(-writer->error, "cannot write the recording: %s", strerror(-writer->error));
}

int writer_finish(struct writer *writer)
{
	int status;

	write_pending(writer);
	write_chunk(writer, (struct chunk_header){ .type = CHUNK_END }, (struct byte_range){ 0 });
	status = writer_flush(writer);
	ZSTD_freeCCtx(writer->compressor);
	vec_free(&writer->payload);
	vec_free(&writer->output);
	table_clear(&writer->tasks, NULL);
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

static void check_limits(struct task_writer *task)
{
	size_t events = task->encoder.events - task->encoder.open_frames;

	task->writer->pending_events += events - task->pending_events;
	task->pending_events = events;
	task->plain_limit = PLAIN_RUN;

	/* A chunk grows with the stack that it repeats, so deep recursion costs linear space. */
	if (task->writer->pending_events >= PENDING_EVENT_LIMIT)
		write_pending(task->writer);
	else if (events >= CHUNK_EVENT_TARGET + 2 * task->encoder.open_frames ||
		 task->encoder.values.count >= CHUNK_VALUES_TARGET)
		write_events(task);
}

static __attribute__((noinline)) void put_any_event(struct task_writer *task,
						    const struct event *given)
{
	struct event event = *given;

	if (event.hidden && event.kind >= EVENT_SWITCH_OUT)
		return;
	/* The columns hold unsigned differences. */
	if (event.time < task->header.last_time)
		event.time = task->header.last_time;
	if (event.overhead < task->overhead)
		event.overhead = task->overhead;
	task->header.last_time = event.time;
	task->overhead = event.overhead;

	if (!task->pending_events)
		begin_events(task);
	encode_plain(task);
	event_encoder_put(&task->encoder, &event);
	if (event.kind == EVENT_ENTRY)
		vec_push(&task->frames, (struct open_frame){ event.time, event.overhead,
							     event.function, event.manner });
	else if (event.kind == EVENT_EXIT && task->frames.count)
		task->frames.count--;
	else if (event.kind == EVENT_TASK_NAME)
		task->name = event.value;
	check_limits(task);
}

/* Entries and exits alternate unpredictably, so both take the same path. */
static void put_event(void *context, const struct event *event)
{
	struct task_writer *task = context;
	uint64_t time = event->time, delay = time - task->header.last_time;
	uint64_t is_exit = event->kind;
	uint64_t call = ((uint64_t)event->function << 1 | OPERATION_CALL) & (is_exit - 1);
	uint64_t operation = call | is_exit << OPERATION_KIND_SHIFT;

	if (task->plain_count == task->plain_limit || is_exit > EVENT_EXIT || event->manner ||
	    ((event->overhead ^ task->overhead) | event->value | (operation | delay) >> 32)) {
		put_any_event(task, event);
		return;
	}
	task->header.last_time = time;
	task->plain[task->plain_count++] = (struct plain_event){ operation, delay };
}

struct event_sink task_writer_sink(struct task_writer *task)
{
	return (struct event_sink){ put_event, task };
}

void task_writer_end(struct task_writer *task)
{
	if (!task->pending_events)
		begin_events(task);
	task->header.flags |= CHUNK_ENDS_TASK;
	write_events(task);
	table_remove(&task->writer->tasks, task->header.task);
	vec_free(&task->frames);
	free(task);
}
