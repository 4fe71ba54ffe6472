#include "user/record/engines/mcount/lost_patches.h"

#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "user/plan/patch/patches.h"
#include "user/record/engines/mcount/hook_records.h"
#include "user/record/engines/mcount/stream.h"

#define BATCH 256

typedef VEC(struct code_range) sample_vec;

static const sample_vec *samples_of(struct lost_patches *lost, const struct binary *binary)
{
	const struct patches *patches = &binary->patches;
	sample_vec *samples = table_get(&lost->samples, (uintptr_t)binary);
	uint64_t page = getpagesize();
	struct table pages = { 0 };
	struct patch_header item;

	if (samples)
		return samples;
	samples = allocate(sample_vec);
	table_put(&lost->samples, (uintptr_t)binary, samples);
	for (size_t at = 0, last = SIZE_MAX; at < patches->list.count;
	     at += sizeof(item) + item.length) {
		memcpy(&item, patches->list.items + at, sizeof(item));
		if ((item.offset & -page) == last || table_get(&pages, item.offset & -page))
			continue;
		last = item.offset & -page;
		if (!memcmp(patches->list.items + at + sizeof(item),
			    module_code(binary->module, patches->code.items[0].start + item.offset)
				    .at,
			    MIN(item.length, sizeof(uint64_t)))) {
			last = SIZE_MAX; /* it replaces a nop by the same */
			continue;
		}
		table_put(&pages, last, samples);
		vec_push(samples, { patches->code.items[0].start + item.offset,
				    MIN(item.length, sizeof(uint64_t)) });
	}
	table_clear(&pages, NULL);
	return samples;
}

static bool has_original(const struct task *task, const struct area *area,
			 const struct code_range *samples, size_t count)
{
	uint8_t bytes[BATCH * sizeof(uint64_t)];
	struct iovec places[BATCH] = { 0 };
	ssize_t size;

	for (size_t i = 0; i < count; i++)
		places[i] =
			(struct iovec){ (void *)(area->bias + samples[i].start), samples[i].size };
	size = process_vm_readv(task->visible_id, &(struct iovec){ bytes, sizeof(bytes) }, 1,
				places, count, 0);
	for (size_t i = 0, at = 0; i < count && (ssize_t)(at + samples[i].size) <= size;
	     at += samples[i++].size)
		if (!memcmp(bytes + at, module_code(area->binary->module, samples[i].start).at,
			    samples[i].size))
			return true;
	return false;
}

uint64_t lost_patches_find(struct lost_patches *lost, const struct task *task)
{
	vec_each(area, &task->process->space.areas) {
		const sample_vec *samples =
			area->address && area->binary->plan ? samples_of(lost, area->binary) : NULL;

		for (size_t i = 0; samples && i < samples->count; i += BATCH)
			if (has_original(task, area, samples->items + i,
					 MIN(samples->count - i, BATCH)))
				return area->bias + samples->items[0].start;
	}
	return 0;
}

/* For a moment, an exec or a copy that is being made can look the same. */
void lost_patches_check(struct lost_patches *lost, struct streams *streams)
{
	table_each(slot, &streams->by_task) {
		struct stream *stream = slot->value;
		uint64_t address;

		if (!stream->block || hooked_task(stream->task)->exec || stream->exited ||
		    hooked_task(stream->task)->has_lost_patches ||
		    stream->task->id != stream->task->process->id)
			continue;
		address = lost_patches_find(lost, stream->task);
		if (address && stream->may_have_lost_patches)
			hook_records_mark_gap(&streams->decoder, stream->task, GAP_CODE_DROPPED,
					      address);
		stream->may_have_lost_patches = address;
	}
}

static void free_samples(void *samples)
{
	vec_free((sample_vec *)samples);
	free(samples);
}

void lost_patches_free(struct lost_patches *lost)
{
	table_clear(&lost->samples, free_samples);
}
