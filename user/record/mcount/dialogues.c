#include "user/record/mcount/dialogues.h"

#include <errno.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/record/backtraces.h"
#include "user/record/mcount/execs.h"
#include "user/record/mcount/hook_records.h"
#include "user/record/memory_map.h"

#define BLOCK_ROOM (BLOCK_BYTES - BLOCK_HEADER)
#define MOST_SEGMENTS 64

/* In calls of dialogues_check(), which do not go on while the recorder is stopped. */
#define LONGEST_EXEC 100
#define CHECKS_A_SEARCH 10

struct dialogue {
	struct pool *pool;
	index_vec blocks; /* of the answer that the runtime is reading */
	struct area area; /* that is being made; without a binary if none is */
	byte_vec bytes; /* its contents, once it has an address */
	size_t sent, used; /* of those, and of the last block */
	uint32_t request;
	bool over; /* once the runtime has read this answer */
};

static uint64_t whole_pages(uint64_t size)
{
	uint64_t page = getpagesize();

	return (size + page - 1) & -page;
}

static void take_back_blocks(struct dialogue *dialogue)
{
	vec_append(&dialogue->pool->own, dialogue->blocks.items, dialogue->blocks.count);
	dialogue->blocks.count = 0;
}

static void free_dialogue(void *context)
{
	struct dialogue *dialogue = context;

	take_back_blocks(dialogue);
	vec_free(&dialogue->blocks);
	vec_free(&dialogue->bytes);
	free(dialogue);
}

static void say(struct dialogue *dialogue, struct runtime_command command, const void *data)
{
	struct pool *pool = dialogue->pool;
	struct block *block =
		dialogue->blocks.count ? pool_block(pool, *vec_last(&dialogue->blocks)) : NULL;
	char *at;

	if (!block || dialogue->used + command_length(&command) > BLOCK_ROOM) {
		uint32_t number = pool->own.items[--pool->own.count];

		if (block)
			block->next = number;
		vec_push(&dialogue->blocks, number);
		block = pool_block(pool, number);
		block->next = dialogue->used = 0;
	}
	at = (char *)block + BLOCK_HEADER + dialogue->used;
	memcpy(at, &command, sizeof(command));
	if (data)
		memcpy(at + sizeof(command), data, command.size);
	block->used = dialogue->used += command_length(&command);
}

static void say_of_code(struct dialogue *dialogue, enum command_kind kind)
{
	const struct patches *patches = &dialogue->area.binary->patches;

	vec_each(code, &patches->code)
		say(dialogue,
		    (struct runtime_command){ kind, dialogue->area.bias + code->start, code->size,
					      patches->protection },
		    NULL);
}

static void send_bytes(struct dialogue *dialogue)
{
	struct area *area = &dialogue->area;
	const struct patches *patches = &area->binary->patches;
	uint64_t start = patches->code.items[0].start;

	while (dialogue->sent < dialogue->bytes.count &&
	       dialogue->blocks.count < dialogue->pool->blocks_an_answer - 1) {
		size_t size = dialogue->bytes.count - dialogue->sent;

		size = size < BLOCK_ROOM - sizeof(struct runtime_command) ?
			       size :
			       BLOCK_ROOM - sizeof(struct runtime_command);
		say(dialogue,
		    (struct runtime_command){ COMMAND_WRITE, area->address + dialogue->sent, size },
		    dialogue->bytes.items + dialogue->sent);
		dialogue->sent += size;
	}
	if (dialogue->sent < dialogue->bytes.count)
		return;
	say(dialogue, (struct runtime_command){ COMMAND_SEAL, area->address, area->size }, NULL);
	say(dialogue,
	    (struct runtime_command){ COMMAND_DESCRIBE, area->address, area->size,
				      area->address + patches->description },
	    NULL);
	say_of_code(dialogue, COMMAND_OPEN);
	say(dialogue,
	    (struct runtime_command){ COMMAND_PATCH, area->bias + start,
				      vec_last(&patches->code)->start +
					      vec_last(&patches->code)->size - start,
				      area->address + patches->area.count },
	    NULL);
	say_of_code(dialogue, COMMAND_SEAL);
}

/* A program may also map a part of its own file as code; only a whole image is patched. */
static bool awaits_patches(const struct process *process, const struct mapping *mapping)
{
	const struct patches *patches = mapping->binary ? &mapping->binary->patches : NULL;

	if (!patches || !patches->list.count || patches->code.count > MOST_SEGMENTS)
		return false;
	vec_each(code, &patches->code) {
		const struct mapping *part = process_mapping(process, mapping->bias + code->start);

		if (!part || part->binary != mapping->binary ||
		    part->end < mapping->bias + code->start + code->size)
			return false;
	}
	vec_each(area, &process->areas)
		if (area->binary == mapping->binary && area->bias == mapping->bias)
			return false;
	return true;
}

/* An address that is built from a page reaches much further than a jump. */
static uint64_t reached_end(const struct binary *binary)
{
	if (!BUILDS_ADDRESSES)
		return binary->module->end;
	return vec_last(&binary->patches.code)->start + vec_last(&binary->patches.code)->size;
}

static bool begin_area(struct dialogue *dialogue, const struct process *process)
{
	vec_each(mapping, &process->mappings) {
		const struct module *module;
		const struct patches *patches;

		if (!awaits_patches(process, mapping))
			continue;
		module = mapping->binary->module;
		patches = &mapping->binary->patches;
		dialogue->area = (struct area){ mapping->binary, mapping->bias,
						.size = whole_pages(patches->area.count +
								    patches->list.count +
								    sizeof(struct patch_header)) };
		say(dialogue,
		    (struct runtime_command){
			    COMMAND_RESERVE, mapping->bias + module->segments.items[0].address,
			    dialogue->area.size, mapping->bias + reached_end(mapping->binary) },
		    NULL);
		return true;
	}
	return false;
}

/* Code that is not executable for now, or has been moved into huge pages, keeps its patches. */
static bool is_unloaded(const struct process *process, const struct area *area)
{
	uint64_t code = area->bias + area->binary->patches.code.items[0].start;
	const struct mapping *mapping = process_mapping(process, code);
	char byte;

	if (mapping)
		return mapping->binary && mapping->binary != area->binary;
	return !memory_map_peek(process->visible_id, code, &byte, 1) && errno == EFAULT;
}

static void release_unloaded(struct dialogue *dialogue, struct process *process)
{
	for (size_t i = process->areas.count;
	     i-- && dialogue->blocks.count < dialogue->pool->blocks_an_answer - 2;) {
		struct area *area = &process->areas.items[i];

		if (!is_unloaded(process, area))
			continue;
		if (area->address)
			say(dialogue,
			    (struct runtime_command){ COMMAND_RELEASE, area->address, area->size },
			    NULL);
		vec_remove(&process->areas, area);
	}
}

static bool is_foreign(const struct process *process, const struct mapping *mapping)
{
	if (mapping->binary)
		return !mapping->binary->plan && !mapping->binary->is_runtime;
	return process->signal_return - mapping->start < mapping->end - mapping->start;
}

static void list_foreign(struct dialogue *dialogue, const struct process *process)
{
	struct code_range ranges[MAX_FOREIGN_RANGES];
	size_t count = 0;

	vec_each(mapping, &process->mappings)
		if (is_foreign(process, mapping) && count < MAX_FOREIGN_RANGES)
			ranges[count++] = (struct code_range){ mapping->start,
							       mapping->end - mapping->start };
	say(dialogue, (struct runtime_command){ COMMAND_FOREIGN, .size = count * sizeof(*ranges) },
	    ranges);
}

/* Code that may be running already cannot be patched safely. */
static void give_up_patches(struct tasks *tasks, struct task *task)
{
	vec_each(mapping, &task->process->mappings) {
		if (!awaits_patches(task->process, mapping))
			continue;
		vec_push(&task->process->areas, { mapping->binary, mapping->bias });
		fail(ETIMEDOUT, "%s was loaded while uktrace was not answering",
		     mapping->binary->module->name);
		tasks_mark_gap(tasks, task, failure());
	}
}

static void forget_area(struct dialogue *dialogue)
{
	dialogue->area.binary = NULL;
	vec_free(&dialogue->bytes);
	dialogue->sent = 0;
}

/* Returns whether the runtime is to ask again. */
static bool go_on(struct dialogue *dialogue, struct tasks *tasks, struct task *task,
		  const struct block *request)
{
	struct area *area = &dialogue->area;

	if (request->kind != BLOCK_PROGRESS)
		forget_area(dialogue);
	if (area->binary && request->result < 0) {
		fail(EPERM, "%s could not be patched: %s", area->binary->module->name,
		     strerror((int)(-(uint64_t)request->result % 4096)));
		tasks_mark_gap(tasks, task, failure());
		dialogue->sent = dialogue->bytes.count;
		area->address = 0;
	} else if (area->binary && !area->address) {
		area->address = request->result;
		vec_free(&dialogue->bytes); /* there are some if the program has answered with 0 */
		dialogue->bytes = patches_place(&area->binary->patches, request->entries,
						area->address, area->bias);
	}
	if (area->binary && dialogue->sent < dialogue->bytes.count) {
		send_bytes(dialogue);
		return true;
	}
	if (area->binary)
		vec_push(&task->process->areas, *area);
	forget_area(dialogue);
	release_unloaded(dialogue, task->process);
	if (request->is_late)
		give_up_patches(tasks, task);
	if (begin_area(dialogue, task->process))
		return true;
	list_foreign(dialogue, task->process);
	sources_see_code(&tasks->sources, task->process);
	return false;
}

static void forget_exec(struct dialogues *dialogues, uint32_t process)
{
	for (size_t i = dialogues->execs.count; i--;)
		if (dialogues->execs.items[i].process == process)
			vec_remove(&dialogues->execs, &dialogues->execs.items[i]);
}

static bool answer_exec(struct dialogues *dialogues, const struct block *request, const char *body)
{
	bool follow = execs_can_follow(dialogues->streams->decoder.tasks->binaries->selection,
				       request, body);

	forget_exec(dialogues, request->process);
	if (follow)
		vec_push(&dialogues->execs, { request->process });
	return follow;
}

/* The recorder may be privileged, and must not look into other processes for the program. */
static struct task *find_asker(struct streams *streams, uint32_t id)
{
	struct stream *stream = table_get(&streams->by_task, id);

	if (stream && !stream->is_verified)
		stream->is_verified = !pool_is_foreign_to(&streams->decoder.pool, id);
	return stream && stream->is_verified ? stream->task : NULL;
}

static struct task *greet(struct dialogues *dialogues, uint32_t process)
{
	struct streams *streams = dialogues->streams;

	forget_exec(dialogues, process);
	return pool_is_foreign_to(&streams->decoder.pool, process) ?
		       NULL :
		       streams_greet(streams, process);
}

/* Code that has been moved to anonymous memory or to huge pages is still its module's. */
static void identify_moved_code(struct process *process)
{
	vec_each(mapping, &process->mappings)
		vec_each(area, &process->areas)
			vec_each(code, &area->binary->patches.code)
				if (!mapping->binary &&
				    mapping->start >= area->bias + code->start &&
				    mapping->start < area->bias + code->start + code->size) {
					mapping->binary = area->binary;
					mapping->bias = area->bias;
				}
}

static struct task *look_at_mappings(struct dialogues *dialogues, const struct block *request)
{
	struct streams *streams = dialogues->streams;
	struct task *task = request->kind == BLOCK_HELLO ? greet(dialogues, request->process) :
							   find_asker(streams, request->task);

	if (!task || request->kind == BLOCK_PROGRESS)
		return task;
	if (task->process->unknown) {
		tasks_mark_gap(streams->decoder.tasks, task,
			       "libraries changed in a process whose parent is unknown");
		return NULL;
	}
	tasks_scan(streams->decoder.tasks, task);
	identify_moved_code(task->process);
	decoder_learn_functions(&streams->decoder);
	return task;
}

static void end_dialogue(struct dialogues *dialogues, uint32_t task)
{
	free_dialogue(table_get(&dialogues->by_task, task));
	table_remove(&dialogues->by_task, task);
}

/* The runtime marks what it has missed, unless it gave up while it started. */
static void note_abandoned(struct dialogues *dialogues, const struct block *request)
{
	struct stream *stream = table_get(&dialogues->streams->by_task, request->task);

	end_dialogue(dialogues, request->task);
	if (request->kind == BLOCK_EXEC)
		forget_exec(dialogues, request->process);
	else if (stream && stream->greeted && !stream->block)
		tasks_mark_gap(dialogues->streams->decoder.tasks, stream->task,
			       "the program started while uktrace was not answering");
}

static void answer(struct dialogues *dialogues, uint32_t number)
{
	struct decoder *decoder = &dialogues->streams->decoder;
	const struct block request = pool_read_header(&decoder->pool, number);
	struct block *reply = pool_block(&decoder->pool, number);
	struct dialogue *dialogue;
	struct task *task = NULL;
	bool result;

	if (!pool_is_id(request.task) || !pool_is_id(request.process))
		return;
	dialogue = table_get(&dialogues->by_task, request.task);
	if (!dialogue) {
		dialogue = duplicate(&(struct dialogue){ &decoder->pool }, sizeof(*dialogue));
		table_put(&dialogues->by_task, request.task, dialogue);
	}
	take_back_blocks(dialogue);
	if (request.kind == BLOCK_HELLO ||
	    (request.kind != BLOCK_EXEC && request.state == REQUEST_OPEN))
		task = look_at_mappings(dialogues, &request);
	if (request.kind == BLOCK_EXEC)
		result = answer_exec(dialogues, &request, (const char *)reply + BLOCK_HEADER);
	else
		result = task && go_on(dialogue, decoder->tasks, task, &request);
	reply->result = result;
	reply->next = dialogue->blocks.count ? dialogue->blocks.items[0] : 0;
	dialogue->over = request.kind == BLOCK_EXEC || !result;
	dialogue->request = number;
	decoder->pool.roles[number] = HELD_ANSWER;
	if (pool_answer(&decoder->pool, number))
		return;
	note_abandoned(dialogues, &request);
	pool_free(&decoder->pool, number);
}

/* The runtime gives this block back itself. */
static void answer_by_number(struct dialogues *dialogues, uint32_t number)
{
	struct pool *pool = &dialogues->streams->decoder.pool;
	struct block *request = pool_block(pool, number);
	struct task *task = find_asker(dialogues->streams, request->task);

	if (task && request->kind == BLOCK_STACK)
		request->result =
			(int64_t)backtraces_walk_waiting(task, (char *)request + BLOCK_HEADER);
	else if (task)
		request->result = (int64_t)lost_patches_find(&dialogues->lost_patches, task);
	pool->roles[number] = HELD_NOT;
	if (!pool_answer(pool, number))
		pool_free(pool, number);
}

static void take_spent(struct dialogues *dialogues, uint32_t number)
{
	struct pool *pool = &dialogues->streams->decoder.pool;
	uint32_t task = pool_read_header(pool, number).task;
	struct dialogue *dialogue = table_get(&dialogues->by_task, task);

	if (dialogue && dialogue->request == number && dialogue->over)
		end_dialogue(dialogues, task);
	else if (dialogue && dialogue->request == number)
		take_back_blocks(dialogue);
	pool_free(pool, number);
}

void dialogues_take(struct dialogues *dialogues, uint32_t number)
{
	struct pool *pool = &dialogues->streams->decoder.pool;

	if (pool->roles[number] == HELD_ANSWER) {
		take_spent(dialogues, number);
	} else if (pool_is_unseen(pool, number)) {
		uint32_t kind = pool_read_header(pool, number).kind;
		index_vec *queue = kind == BLOCK_STACK || kind == BLOCK_CHECK ? &dialogues->quick :
										&dialogues->waiting;

		pool->roles[number] = HELD_REQUEST;
		vec_push(queue, number);
	}
}

bool dialogues_run(struct dialogues *dialogues)
{
	struct pool *pool = &dialogues->streams->decoder.pool;
	bool has_answered = dialogues->quick.count;

	while (dialogues->quick.count)
		answer_by_number(dialogues, dialogues->quick.items[--dialogues->quick.count]);
	while (dialogues->waiting.count && pool->own.count > pool->blocks_an_answer)
		answer(dialogues, dialogues->waiting.items[--dialogues->waiting.count]);
	return has_answered || dialogues->by_task.count || dialogues->waiting.count;
}

void dialogues_check(struct dialogues *dialogues)
{
	index_vec gone = streams_list_gone(&dialogues->by_task);

	vec_each(task, &gone)
		end_dialogue(dialogues, *task);
	vec_free(&gone);
	if (++dialogues->checks % CHECKS_A_SEARCH == 0)
		lost_patches_check(&dialogues->lost_patches, dialogues->streams);
	for (size_t i = dialogues->execs.count; i--;) {
		struct pending_exec *exec = &dialogues->execs.items[i];

		if (streams_is_gone(exec->process) || ++exec->age > LONGEST_EXEC) {
			vec_remove(&dialogues->execs, exec);
			dialogues->unanswered++;
		}
	}
}

void dialogues_free(struct dialogues *dialogues)
{
	table_clear(&dialogues->by_task, free_dialogue);
	vec_free(&dialogues->waiting);
	vec_free(&dialogues->quick);
	vec_free(&dialogues->execs);
	lost_patches_free(&dialogues->lost_patches);
}
