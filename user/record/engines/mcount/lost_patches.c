#include "user/record/engines/mcount/lost_patches.h"

#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "user/plan/patch/patches.h"
#include "user/record/engines/mcount/hook_records.h"
#include "user/record/engines/mcount/stream.h"

#define BATCH 256

typedef VEC(struct code_range) sample_vec;

static const sample_vec *samples_of(struct table *cache, const struct binary *binary)
{
	const struct patches *patches = &binary->patches;
	sample_vec *samples = table_get(cache, (uintptr_t)binary);
	uint64_t page = getpagesize();
	struct table pages = { 0 };
	struct patch_header item;

	if (samples)
		return samples;
	samples = table_obtain(cache, (uintptr_t)binary, sizeof(*samples));
	for (size_t at = 0, last = SIZE_MAX; at < patches->list.count;
	     at += sizeof(item) + item.length) {
		struct code_range sample;

		memcpy(&item, patches->list.items + at, sizeof(item));
		sample = (struct code_range){ patches->code.items[0].start + item.offset,
					      MIN(item.length, sizeof(uint64_t)) };
		/* A patch may replace a nop by the same. */
		if ((item.offset & -page) == last || table_get(&pages, item.offset & -page) ||
		    !memcmp(patches->list.items + at + sizeof(item),
			    module_code(binary->module, sample.start).at, sample.size))
			continue;
		last = item.offset & -page;
		table_put(&pages, last, samples);
		vec_push(samples, sample);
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

uint64_t lost_patches_find(struct table *cache, const struct task *task)
{
	vec_each(area, &task->process->space.areas) {
		const sample_vec *samples = area->address && area->binary->plan ?
						    samples_of(cache, area->binary) :
						    NULL;

		for (size_t i = 0; samples && i < samples->count; i += BATCH)
			if (has_original(task, area, samples->items + i,
					 MIN(samples->count - i, BATCH)))
				return area->bias + samples->items[0].start;
	}
	return 0;
}

/* For a moment, an exec or a copy that is being made can look the same. */
void lost_patches_check(struct table *cache, struct task_registry *registry)
{
	table_each(slot, &registry->by_task) {
		struct stream *stream = slot->value;
		uint64_t address;

		if (!stream->block || hooked_task(stream->task)->exec || stream->exited ||
		    hooked_task(stream->task)->has_lost_patches ||
		    stream->task->id != stream->task->process->id)
			continue;
		address = lost_patches_find(cache, stream->task);
		if (address && stream->may_have_lost_patches)
			hook_records_mark_gap(&registry->decoder, stream->task, GAP_CODE_DROPPED,
					      address);
		stream->may_have_lost_patches = address;
	}
}
