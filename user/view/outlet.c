#include "user/view/outlet.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "user/base/error.h"
#include "user/base/file.h"

struct outlet {
	int fd, error;
	size_t limit, unwritten;
	byte_vec waiting;
	bool has_thread, is_closing;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
};

struct outlet *outlet_open(int fd, size_t limit)
{
	struct outlet outlet = { fd, .limit = limit, .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };

	return duplicate(&outlet, sizeof(outlet));
}

static void *write_all(void *context)
{
	struct outlet *outlet = context;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_mutex_lock(&outlet->lock);
	while (!outlet->error && (outlet->waiting.count || !outlet->is_closing)) {
		byte_vec text = outlet->waiting;
		int error;

		if (!text.count) {
			pthread_cond_wait(&outlet->changed, &outlet->lock);
			continue;
		}
		outlet->waiting = (byte_vec){ 0 };
		pthread_mutex_unlock(&outlet->lock);
		error = file_write(outlet->fd, text.items, text.count);
		pthread_mutex_lock(&outlet->lock);
		outlet->error = error;
		outlet->unwritten -= text.count;
		vec_free(&text);
	}
	pthread_mutex_unlock(&outlet->lock);
	return NULL;
}

bool outlet_put(struct outlet *outlet, const char *text, size_t size)
{
	bool fits;

	pthread_mutex_lock(&outlet->lock);
	if (!outlet->has_thread && !outlet->error) {
		outlet->error = -pthread_create(&outlet->thread, NULL, write_all, outlet);
		outlet->has_thread = !outlet->error;
	}
	fits = !outlet->error && (!outlet->unwritten || outlet->unwritten + size <= outlet->limit);
	if (fits) {
		vec_append(&outlet->waiting, text, size);
		outlet->unwritten += size;
		pthread_cond_signal(&outlet->changed);
	}
	pthread_mutex_unlock(&outlet->lock);
	return fits;
}

bool outlet_is_broken(struct outlet *outlet)
{
	bool is_broken;

	pthread_mutex_lock(&outlet->lock);
	is_broken = outlet->error;
	pthread_mutex_unlock(&outlet->lock);
	return is_broken;
}

int outlet_close(struct outlet *outlet)
{
	int error;

	pthread_mutex_lock(&outlet->lock);
	outlet->is_closing = true;
	pthread_cond_signal(&outlet->changed);
	pthread_mutex_unlock(&outlet->lock);
	if (outlet->has_thread)
		pthread_join(outlet->thread, NULL);
	error = outlet->error;
	vec_free(&outlet->waiting);
	free(outlet);
	if (!error || error == -EPIPE)
		return 0;
	return fail(-error, "cannot write the output: %s", strerror(-error));
}
