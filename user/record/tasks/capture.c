#include "user/record/tasks/capture.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/text.h"
#include "user/record/frames/returns.h"
#include "user/record/host/proc.h"
#include "user/store/catalog_chunk.h"

/* A capture has only what fits in this. It is mapped, so that it outlives a crash. */
#define CAPTURE_BYTES (32 << 20)

struct capture {
	const struct catalog *catalog;
	struct catalog_progress progress;
	uint8_t *file;
	size_t used;
	byte_vec data; /* of the next record */
	byte_vec code; /* of the last CAPTURE_CODE, behind its subject */
};

#define add_items(capture, items, count) \
	vec_append(&(capture)->data, items, (count) * sizeof(*(items)))

static bool has_room(const struct capture *capture)
{
	return capture && capture->used < CAPTURE_BYTES;
}

static void put(struct capture *capture, enum capture_kind kind, const void *subject,
		uint64_t value)
{
	struct capture_record record = { kind, capture->data.count, subject, value };
	uint8_t *at = capture->file + capture->used;

	capture->data.count = 0;
	capture->used =
		MIN(capture->used + sizeof(record) + roundup(record.size, 8), CAPTURE_BYTES);
	if (!has_room(capture))
		return;
	memcpy(at + sizeof(record), capture->data.items, record.size);
	memcpy(at, &record, sizeof(record));
}

/* Writes what is new in the catalog, and in a space's code, since a record may refer to it. */
static void catch_up(struct capture *capture, const struct address_space *space)
{
	byte_vec *data = &capture->data, *code = &capture->code;

	while (catalog_chunk_put(data, capture->catalog, &capture->progress))
		put(capture, CAPTURE_CATALOG, NULL, 0);
	if (!space)
		return;
	add_items(capture, &space->signal_return, 1);
	add_items(capture, space->mappings.items, space->mappings.count);
	add_items(capture, space->areas.items, space->areas.count);
	add_items(capture, &space, 1);
	if (data->count != code->count || memcmp(data->items, code->items, code->count) != 0) {
		code->count = 0;
		vec_append(code, data->items, data->count);
		data->count -= sizeof(void *);
		put(capture, CAPTURE_CODE, space, space->mappings.count);
	}
	data->count = 0;
}

struct capture *capture_open(const struct selection *selection, const struct catalog *catalog)
{
	const char *folder = secure_getenv("UKTRACE_CAPTURE");
	char *path = folder ? text_format("%s/capture.%d", folder, getpid()) : NULL;
	int fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600) : -1;
	struct capture *capture;
	byte_vec words;
	void *file;

	free(path);
	if (fd < 0)
		return NULL;
	file = ftruncate(fd, CAPTURE_BYTES) ?
		       MAP_FAILED :
		       mmap(NULL, CAPTURE_BYTES, PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (file == MAP_FAILED)
		return NULL;
	madvise(file, CAPTURE_BYTES, MADV_DONTFORK);
	capture = duplicate(&(struct capture){ catalog, .file = file }, sizeof(*capture));
	words = proc_words(0, "cmdline");
	add_items(capture, selection, 1);
	add_items(capture, words.items, words.count);
	put(capture, CAPTURE_COMMAND, NULL, 0);
	vec_free(&words);
	return capture;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	catch_up(capture, NULL);
	munmap(capture->file, CAPTURE_BYTES);
	vec_free(&capture->data);
	vec_free(&capture->code);
	free(capture);
}

void capture_note(struct capture *capture, enum capture_kind kind, const void *subject,
		  uint64_t value)
{
	if (!has_room(capture))
		return;
	catch_up(capture, NULL);
	if (kind == CAPTURE_FREE_SPACE) /* another may get its address */
		capture->code.count = 0;
	put(capture, kind, subject, value);
}

void capture_plan(struct capture *capture, const struct binary *binary)
{
	const struct plan *plan = binary->plan;

	if (!has_room(capture))
		return;
	add_items(capture, binary, 1);
	add_items(capture, binary->module, 1);
	if (plan) {
		add_items(capture, plan, 1);
		add_items(capture, plan->functions, plan->module->functions.count);
		add_items(capture, plan->sites.items, plan->sites.count);
		add_items(capture, plan->returns.items, plan->returns.count);
	}
	add_items(capture, binary->module->path, strlen(binary->module->path) + 1);
	put(capture, CAPTURE_PLAN, binary, 0);
}

void capture_place(struct capture *capture, struct address_space *space, uint64_t address)
{
	if (!has_room(capture))
		return;
	catch_up(capture, space);
	add_items(capture, returns_place(space, address), 1);
	put(capture, CAPTURE_PLACE, space, address);
}

void capture_input(struct capture *capture, const struct track *track, const struct input *input)
{
	const uint8_t *values = input->kind >= INPUT_MARK ? event_values(&input->event) : NULL;

	if (!has_room(capture))
		return;
	catch_up(capture, track->space);
	add_items(capture, input, 1);
	vec_append(&capture->data, values ?: input->data,
		   values ? values_size(values) : input->size);
	put(capture, CAPTURE_INPUT, track, 0);
}
