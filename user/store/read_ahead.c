#include "user/store/read_ahead.h"

#include "user/base/workers.h"

/* Smaller chunks are read sooner than they are handed over. */
#define LEAST_AVERAGE_BYTES 4096

/* A larger one waits for its task to claim the memory. */
#define LARGEST_PAYLOAD (512 << 10)

/* For each thread, over all tasks. */
#define CHUNKS_AHEAD 3

struct chunk_job {
	struct job job;
	int fd;
	off_t offset;
	size_t functions;
	ZSTD_DCtx *decompressor;
	byte_vec payload;
	struct decoded_runs runs;
	bool is_read;
};

/* A reader takes the restated frames singly, and the event that sets its clock. */
static void decode_runs(struct chunk_job *job)
{
	struct event_decoder decoder;
	struct event event;

	if (!event_decoder_begin(&decoder, &job->payload))
		return;
	for (uint64_t taken = 0; !event_decoder_is_done(&decoder); taken++) {
		if (taken > decoder.open_frames &&
		    plain_runs_decode(&job->runs, &decoder, job->functions))
			plain_runs_pass(&decoder, vec_last(&job->runs.runs));
		else if (!event_decoder_next(&decoder, &event))
			break;
	}
}

static void read_chunk(struct job *context)
{
	struct chunk_job *job = (struct chunk_job *)context;
	struct chunk_header header;

	plain_runs_clear(&job->runs);
	job->decompressor = job->decompressor ?: ZSTD_createDCtx();
	job->is_read =
		job->decompressor && chunk_header_read(job->fd, job->offset, &header) &&
		header.payload_size <= LARGEST_PAYLOAD &&
		chunk_payload_read(job->fd, job->offset, &header, job->decompressor, &job->payload);
	if (job->is_read)
		decode_runs(job);
}

static void submit(struct reader *reader, struct chunk_job *job, off_t offset)
{
	job->job.run = read_chunk;
	job->fd = reader->fd;
	job->offset = offset;
	job->functions = reader->catalog.functions.count;
	workers_submit(reader->workers, &job->job);
}

void read_ahead_request(read_ahead *ahead, struct reader *reader, const struct task_chunks *chunks,
			size_t next)
{
	if (chunks->bytes < LEAST_AVERAGE_BYTES * chunks->places.count)
		return;
	if (!reader->workers) {
		reader->workers = workers_create();
		reader->room_ahead = CHUNKS_AHEAD * workers_most();
	}
	for (size_t i = 0; next + i < chunks->places.count; i++) {
		if (i == ahead->count && !reader->room_ahead)
			break;
		if (i == ahead->count) {
			vec_push(ahead, allocate(struct chunk_job));
			reader->room_ahead--;
		}
		if (!ahead->items[i]->offset)
			submit(reader, ahead->items[i], chunks->places.items[next + i].offset);
	}
}

/* The job goes to the back, to be used again with the buffers that it gets in exchange. */
bool read_ahead_take(read_ahead *ahead, struct reader *reader, off_t offset, byte_vec *payload,
		     struct decoded_runs *runs)
{
	struct chunk_job *job, taken;

	if (!ahead->count || ahead->items[0]->offset != offset) {
		read_ahead_cancel(ahead, reader);
		return false;
	}
	job = ahead->items[0];
	workers_finish(reader->workers, &job->job);
	memmove(ahead->items, ahead->items + 1, (ahead->count - 1) * sizeof(struct chunk_job *));
	*vec_last(ahead) = job;
	job->offset = 0;
	if (!job->is_read)
		return false;
	taken = *job;
	job->payload = *payload;
	job->runs = *runs;
	*payload = taken.payload;
	*runs = taken.runs;
	return true;
}

void read_ahead_cancel(read_ahead *ahead, struct reader *reader)
{
	vec_each(job, ahead) {
		workers_cancel(reader->workers, &(*job)->job);
		ZSTD_freeDCtx((*job)->decompressor);
		vec_free(&(*job)->payload);
		plain_runs_free(&(*job)->runs);
		free(*job);
	}
	reader->room_ahead += ahead->count;
	vec_free(ahead);
}
