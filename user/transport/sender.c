#include "user/transport/sender.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/thread.h"

#define QUEUE_BYTES (16 << 20)
#define PIECE_BYTES (16 << 10)
#define LONGEST_TIMEOUT_SECONDS 86400

struct sender {
	int fd;
	const char *name;
	pthread_t thread;
	bool is_started;
	byte_vec leaving; /* the thread's own */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	byte_vec queue;
	size_t unsent; /* in both */
	uint64_t progress; /* when something was last written, or began to wait */
	uint64_t full_since; /* 0 while the queue has room */
	int error;
	bool is_closing;
};

unsigned sender_timeout_seconds(void)
{
	long seconds = strtol(getenv("UKTRACE_SEND_TIMEOUT") ?: "", NULL, 10);

	return seconds > 0 ? MIN(seconds, LONGEST_TIMEOUT_SECONDS) : PATIENCE_SECONDS;
}

struct sender *sender_create(int fd, const char *name)
{
	struct sender *sender = allocate(struct sender);

	*sender = (struct sender){ fd, name, .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	return sender;
}

/* Only here can the thread be cancelled. Whoever shares the descriptor may make it non-blocking. */
static ssize_t write_piece(int fd, const uint8_t *data, size_t size)
{
	ssize_t written;

	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	while ((written = write(fd, data, size)) < 0 && (errno == EAGAIN || errno == EINTR))
		poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
	written = written < 0 ? -errno : written;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return written;
}

static void write_queue(struct sender *sender)
{
	byte_vec *bytes = &sender->leaving, empty = *bytes;

	*bytes = sender->queue;
	sender->queue = empty;
	for (size_t done = 0; done < bytes->count && !sender->error;) {
		ssize_t written;

		pthread_mutex_unlock(&sender->lock);
		written = write_piece(sender->fd, bytes->items + done,
				      MIN(bytes->count - done, PIECE_BYTES));
		pthread_mutex_lock(&sender->lock);
		if (written < 0) {
			sender->error = (int)written;
			break;
		}
		done += written;
		sender->unsent -= written;
		sender->progress = clock_now();
	}
	bytes->count = 0;
	pthread_cond_broadcast(&sender->changed);
}

static void *run(void *context)
{
	struct sender *sender = context;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(&sender->lock);
	while (!sender->error && !sender->is_closing) {
		if (sender->queue.count)
			write_queue(sender);
		else
			pthread_cond_wait(&sender->changed, &sender->lock);
	}
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

static void check_progress(struct sender *sender)
{
	if (!sender->error && clock_now() - sender->progress > sender_timeout_seconds() * SECOND)
		sender->error = -ETIMEDOUT;
}

static int describe(const struct sender *sender, int error)
{
	if (error == -ETIMEDOUT)
		return fail(ETIMEDOUT, "cannot send the recording to %s: it took nothing for %u s",
			    sender->name, sender_timeout_seconds());
	return error ? fail(EIO, "cannot send the recording to %s: %s", sender->name,
			    strerror(-error)) :
		       0;
}

static int put(void *context, const struct chunk_header *header, const byte_vec *bytes)
{
	struct sender *sender = context;
	bool is_refused;
	int error;

	pthread_mutex_lock(&sender->lock);
	if (!sender->unsent)
		sender->progress = clock_now();
	is_refused = sender->unsent > QUEUE_BYTES && chunk_sink_may_refuse(header);
	sender->full_since = sender->unsent > QUEUE_BYTES ? sender->full_since ?: clock_now() : 0;
	if (sender->full_since &&
	    clock_now() - sender->full_since > sender_timeout_seconds() * SECOND)
		check_progress(sender);
	error = sender->error;
	if (!error && !is_refused) {
		vec_append(&sender->queue, bytes->items, bytes->count);
		sender->unsent += bytes->count;
		pthread_cond_broadcast(&sender->changed);
	}
	pthread_mutex_unlock(&sender->lock);
	return describe(sender, error) ?: (is_refused ? -ENOBUFS : 0);
}

struct chunk_sink sender_sink(struct sender *sender)
{
	return (struct chunk_sink){ put, sender };
}

int sender_start(struct sender *sender)
{
	int error = thread_start(&sender->thread, run, sender);

	sender->is_started = !error;
	if (error)
		sender->error = error;
	return describe(sender, error);
}

int sender_drain(struct sender *sender, bool patiently)
{
	int error;

	pthread_mutex_lock(&sender->lock);
	while (sender->is_started && sender->unsent && !sender->error) {
		struct timespec soon = { (time_t)(clock_now() / SECOND + 1) };

		if (pthread_cond_clockwait(&sender->changed, &sender->lock, CLOCK_MONOTONIC,
					   &soon) &&
		    !patiently)
			check_progress(sender);
	}
	error = sender->error;
	pthread_mutex_unlock(&sender->lock);
	return describe(sender, error);
}

void sender_free(struct sender *sender)
{
	bool is_busy;

	if (!sender)
		return;
	pthread_mutex_lock(&sender->lock);
	sender->is_closing = true;
	is_busy = sender->unsent;
	pthread_cond_broadcast(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	if (sender->is_started && is_busy)
		pthread_cancel(sender->thread);
	if (sender->is_started)
		pthread_join(sender->thread, NULL);
	vec_free(&sender->queue);
	vec_free(&sender->leaving);
	free(sender);
}
