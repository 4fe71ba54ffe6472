#include "user/view/output/text_queue.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "user/base/error.h"
#include "user/base/file.h"

struct text_queue {
	int fd, error;
	size_t limit, unwritten;
	byte_vec waiting;
	bool has_thread, is_closing;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

struct text_queue *text_queue_open(int fd, size_t limit)
{
	struct text_queue queue = { fd, .limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER,
				    .changed = PTHREAD_COND_INITIALIZER };

	return duplicate(&queue, sizeof(queue));
}

static void *write_all(void *context)
{
	struct text_queue *queue = context;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_mutex_lock(&queue->lock);
	while (!queue->error && (queue->waiting.count || !queue->is_closing)) {
		byte_vec text = queue->waiting;
		int error;

		if (!text.count) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		queue->waiting = (byte_vec){ 0 };
		pthread_mutex_unlock(&queue->lock);
		error = file_write(queue->fd, text.items, text.count);
		pthread_mutex_lock(&queue->lock);
		queue->error = error;
		queue->unwritten -= text.count;
		vec_free(&text);
	}
	pthread_mutex_unlock(&queue->lock);
	return NULL;
}

bool text_queue_put(struct text_queue *queue, const char *text, size_t size)
{
	bool fits;

	pthread_mutex_lock(&queue->lock);
	if (!queue->has_thread && !queue->error) {
		queue->error = -pthread_create(&queue->thread, NULL, write_all, queue);
		queue->has_thread = !queue->error;
	}
	fits = !queue->error && (!queue->unwritten || queue->unwritten + size <= queue->limit);
	if (fits) {
		vec_append(&queue->waiting, text, size);
		queue->unwritten += size;
		pthread_cond_signal(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
	return fits;
}

bool text_queue_is_broken(struct text_queue *queue)
{
	bool is_broken;

	pthread_mutex_lock(&queue->lock);
	is_broken = queue->error;
	pthread_mutex_unlock(&queue->lock);
	return is_broken;
}

int text_queue_close(struct text_queue *queue)
{
	int error;

	pthread_mutex_lock(&queue->lock);
	queue->is_closing = true;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	if (queue->has_thread)
		pthread_join(queue->thread, NULL);
	error = queue->error;
	vec_free(&queue->waiting);
	free(queue);
	if (!error || error == -EPIPE)
		return 0;
	return fail(-error, "cannot write the output: %s", strerror(-error));
}
