#include "user/record/engines/mcount/patch_sender.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/record/host/memory_map.h"

#define BLOCK_ROOM (BLOCK_BYTES - BLOCK_HEADER)
#define MOST_SEGMENTS 64

void patch_sender_recycle(struct patch_sender *sender)
{
	vec_append(&sender->pool->own, sender->blocks.items, sender->blocks.count);
	sender->blocks.count = 0;
}

void patch_sender_free(void *context)
{
	struct patch_sender *sender = context;

	patch_sender_recycle(sender);
	vec_free(&sender->blocks);
	vec_free(&sender->bytes);
	free(sender);
}

static void add_command(struct patch_sender *sender, struct runtime_command command,
			const void *data)
{
	struct pool *pool = sender->pool;
	struct block *block =
		sender->blocks.count ? pool_block(pool, *vec_last(&sender->blocks)) : NULL;
	char *at;

	if (!block || sender->used + command_length(&command) > BLOCK_ROOM) {
		uint32_t number = pool->own.items[--pool->own.count];

		if (block)
			block->next = number;
		vec_push(&sender->blocks, number);
		block = pool_block(pool, number);
		block->next = sender->used = 0;
	}
	at = (char *)block + BLOCK_HEADER + sender->used;
	memcpy(at, &command, sizeof(command));
	if (data)
		memcpy(at + sizeof(command), data, command.size);
	block->used = sender->used += command_length(&command);
}

static void add_code_commands(struct patch_sender *sender, enum command_kind kind)
{
	const struct patches *patches = &sender->area.binary->patches;

	vec_each(code, &patches->code)
		add_command(sender,
			    (struct runtime_command){ kind, sender->area.bias + code->start,
						      code->size, patches->protection },
			    NULL);
}

static void send_bytes(struct patch_sender *sender)
{
	struct area *area = &sender->area;
	const struct patches *patches = &area->binary->patches;
	uint64_t start = patches->code.items[0].start;

	while (sender->sent < sender->bytes.count &&
	       sender->blocks.count < sender->pool->blocks_an_answer - 1) {
		size_t size = MIN(sender->bytes.count - sender->sent,
				  BLOCK_ROOM - sizeof(struct runtime_command));

		add_command(sender,
			    (struct runtime_command){ COMMAND_WRITE, area->address + sender->sent,
						      size },
			    sender->bytes.items + sender->sent);
		sender->sent += size;
	}
	if (sender->sent < sender->bytes.count)
		return;
	add_command(sender, (struct runtime_command){ COMMAND_SEAL, area->address, area->size },
		    NULL);
	add_command(sender,
		    (struct runtime_command){ COMMAND_DESCRIBE, area->address, area->size,
					      area->address + patches->description },
		    NULL);
	add_code_commands(sender, COMMAND_OPEN);
	add_command(sender,
		    (struct runtime_command){ COMMAND_PATCH, area->bias + start,
					      vec_last(&patches->code)->start +
						      vec_last(&patches->code)->size - start,
					      area->address + patches->area.count },
		    NULL);
	add_code_commands(sender, COMMAND_SEAL);
}

bool mapping_is_patchable(const struct process *process, const struct mapping *mapping)
{
	const struct patches *patches = mapping->binary ? &mapping->binary->patches : NULL;

	if (!patches || !patches->list.count || patches->code.count > MOST_SEGMENTS)
		return false;
	vec_each(code, &patches->code) {
		const struct mapping *part =
			space_mapping(&process->space, mapping->bias + code->start);

		if (!part || part->binary != mapping->binary ||
		    part->end < mapping->bias + code->start + code->size)
			return false;
	}
	return true;
}

bool mapping_awaits_patches(const struct process *process, const struct mapping *mapping)
{
	vec_each(area, &process->space.areas)
		if (area->binary == mapping->binary && area->bias == mapping->bias)
			return false;
	return mapping_is_patchable(process, mapping);
}

static bool begin_area(struct patch_sender *sender, const struct process *process)
{
	vec_each(mapping, &process->space.mappings) {
		const struct module *module;
		const struct patches *patches;
		size_t size;

		if (!mapping_awaits_patches(process, mapping))
			continue;
		module = mapping->binary->module;
		patches = &mapping->binary->patches;
		size = patches->area.count + patches->list.count + sizeof(struct patch_header);
		sender->area = (struct area){ mapping->binary, mapping->bias,
					      .size = roundup(size, getpagesize()) };
		add_command(sender,
			    (struct runtime_command){
				    COMMAND_RESERVE,
				    mapping->bias + module->segments.items[0].address,
				    sender->area.size,
				    mapping->bias + patches_reached_end(patches, module) },
			    NULL);
		return true;
	}
	return false;
}

/* Code that is not executable for now, or has been moved into huge pages, keeps its patches. */
static bool is_unloaded(const struct process *process, const struct area *area)
{
	uint64_t code = area->bias + area->binary->patches.code.items[0].start;
	const struct mapping *mapping = space_mapping(&process->space, code);
	char byte;

	if (mapping)
		return mapping->binary && mapping->binary != area->binary;
	return !memory_map_peek(process->visible_id, code, &byte, 1) && errno == EFAULT;
}

static void release_unloaded(struct patch_sender *sender, struct process *process)
{
	for (size_t i = process->space.areas.count;
	     i-- && sender->blocks.count < sender->pool->blocks_an_answer - 2;) {
		struct area *area = &process->space.areas.items[i];

		if (!is_unloaded(process, area))
			continue;
		if (area->address)
			add_command(sender,
				    (struct runtime_command){ COMMAND_RELEASE, area->address,
							      area->size },
				    NULL);
		vec_remove(&process->space.areas, area);
	}
}

static bool is_foreign(const struct process *process, const struct mapping *mapping)
{
	if (mapping->binary)
		return !mapping->binary->plan && !mapping->binary->is_runtime;
	return process->space.signal_return - mapping->start < mapping->end - mapping->start;
}

static void list_foreign(struct patch_sender *sender, const struct process *process)
{
	struct code_range ranges[MAX_FOREIGN_RANGES];
	size_t count = 0;

	vec_each(mapping, &process->space.mappings)
		if (is_foreign(process, mapping) && count < MAX_FOREIGN_RANGES)
			ranges[count++] = (struct code_range){ mapping->start,
							       mapping->end - mapping->start };
	add_command(sender,
		    (struct runtime_command){ COMMAND_FOREIGN, .size = count * sizeof(*ranges) },
		    ranges);
}

/* Code that may be running already cannot be patched safely. */
static void give_up_patches(struct tasks *tasks, struct task *task)
{
	vec_each(mapping, &task->process->space.mappings) {
		if (!mapping_awaits_patches(task->process, mapping))
			continue;
		vec_push(&task->process->space.areas, { mapping->binary, mapping->bias });
		fail(ETIMEDOUT, "%s was loaded while uktrace was not answering",
		     mapping->binary->module->name);
		tasks_mark_gap(tasks, task, failure());
	}
}

static void forget_area(struct patch_sender *sender)
{
	sender->area.binary = NULL;
	vec_free(&sender->bytes);
	sender->sent = 0;
}

bool patch_sender_answer(struct patch_sender *sender, struct tasks *tasks, struct task *task,
			 const struct block *request)
{
	struct area *area = &sender->area;

	if (request->kind != BLOCK_PROGRESS)
		forget_area(sender);
	if (area->binary && request->result < 0) {
		fail(EPERM, "%s could not be patched: %s", area->binary->module->name,
		     strerror((int)(-(uint64_t)request->result % 4096)));
		tasks_mark_gap(tasks, task, failure());
		sender->sent = sender->bytes.count;
		area->address = 0;
	} else if (area->binary && !area->address) {
		area->address = request->result;
		vec_free(&sender->bytes); /* there are some if the program has answered with 0 */
		sender->bytes = patches_place(&area->binary->patches, request->entries,
					      area->address, area->bias);
	}
	if (area->binary && sender->sent < sender->bytes.count) {
		send_bytes(sender);
		return true;
	}
	if (area->binary)
		vec_push(&task->process->space.areas, *area);
	forget_area(sender);
	release_unloaded(sender, task->process);
	if (request->is_late)
		give_up_patches(tasks, task);
	if (begin_area(sender, task->process))
		return true;
	list_foreign(sender, task->process);
	sources_see_code(&tasks->sources, task->process);
	return false;
}
