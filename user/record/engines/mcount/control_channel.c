#include "user/record/engines/mcount/control_channel.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/plan/patch/patches.h"
#include "user/record/engines/mcount/execs.h"
#include "user/record/engines/mcount/hook_records.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/frames/backtraces.h"
#include "user/record/host/memory_map.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

#define BLOCK_ROOM (BLOCK_BYTES - BLOCK_HEADER)
#define MOST_SEGMENTS 64

/* In calls of control_channel_check(), which do not go on while the recorder is stopped. */
#define LONGEST_EXEC 100
#define CHECKS_A_SEARCH 10

struct exchange {
	struct pool *pool;
	index_vec blocks; /* of the answer that the runtime is reading */
	struct area area; /* that is being made; without a binary if none is */
	byte_vec bytes; /* its contents, once it has an address */
	size_t sent, used; /* of those, and of the last block */
	uint32_t request;
	bool over; /* once the runtime has read this answer */
};

static void take_back_blocks(struct exchange *exchange)
{
	vec_append(&exchange->pool->own, exchange->blocks.items, exchange->blocks.count);
	exchange->blocks.count = 0;
}

static void free_exchange(void *context)
{
	struct exchange *exchange = context;

	take_back_blocks(exchange);
	vec_free(&exchange->blocks);
	vec_free(&exchange->bytes);
	free(exchange);
}

static void say(struct exchange *exchange, struct runtime_command command, const void *data)
{
	struct pool *pool = exchange->pool;
	struct block *block =
		exchange->blocks.count ? pool_block(pool, *vec_last(&exchange->blocks)) : NULL;
	char *at;

	if (!block || exchange->used + command_length(&command) > BLOCK_ROOM) {
		uint32_t number = pool->own.items[--pool->own.count];

		if (block)
			block->next = number;
		vec_push(&exchange->blocks, number);
		block = pool_block(pool, number);
		block->next = exchange->used = 0;
	}
	at = (char *)block + BLOCK_HEADER + exchange->used;
	memcpy(at, &command, sizeof(command));
	if (data)
		memcpy(at + sizeof(command), data, command.size);
	block->used = exchange->used += command_length(&command);
}

static void say_of_code(struct exchange *exchange, enum command_kind kind)
{
	const struct patches *patches = &exchange->area.binary->patches;

	vec_each(code, &patches->code)
		say(exchange,
		    (struct runtime_command){ kind, exchange->area.bias + code->start, code->size,
					      patches->protection },
		    NULL);
}

static void send_bytes(struct exchange *exchange)
{
	struct area *area = &exchange->area;
	const struct patches *patches = &area->binary->patches;
	uint64_t start = patches->code.items[0].start;

	while (exchange->sent < exchange->bytes.count &&
	       exchange->blocks.count < exchange->pool->blocks_an_answer - 1) {
		size_t size = MIN(exchange->bytes.count - exchange->sent,
				  BLOCK_ROOM - sizeof(struct runtime_command));

		say(exchange,
		    (struct runtime_command){ COMMAND_WRITE, area->address + exchange->sent, size },
		    exchange->bytes.items + exchange->sent);
		exchange->sent += size;
	}
	if (exchange->sent < exchange->bytes.count)
		return;
	say(exchange, (struct runtime_command){ COMMAND_SEAL, area->address, area->size }, NULL);
	say(exchange,
	    (struct runtime_command){ COMMAND_DESCRIBE, area->address, area->size,
				      area->address + patches->description },
	    NULL);
	say_of_code(exchange, COMMAND_OPEN);
	say(exchange,
	    (struct runtime_command){ COMMAND_PATCH, area->bias + start,
				      vec_last(&patches->code)->start +
					      vec_last(&patches->code)->size - start,
				      area->address + patches->area.count },
	    NULL);
	say_of_code(exchange, COMMAND_SEAL);
}

/* A program may also map a part of its own file as code; only a whole image is patched. */
static bool awaits_patches(const struct process *process, const struct mapping *mapping)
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
	vec_each(area, &process->space.areas)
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

static bool begin_area(struct exchange *exchange, const struct process *process)
{
	vec_each(mapping, &process->space.mappings) {
		const struct module *module;
		const struct patches *patches;
		size_t size;

		if (!awaits_patches(process, mapping))
			continue;
		module = mapping->binary->module;
		patches = &mapping->binary->patches;
		size = patches->area.count + patches->list.count + sizeof(struct patch_header);
		exchange->area = (struct area){ mapping->binary, mapping->bias,
						.size = roundup(size, getpagesize()) };
		say(exchange,
		    (struct runtime_command){
			    COMMAND_RESERVE, mapping->bias + module->segments.items[0].address,
			    exchange->area.size, mapping->bias + reached_end(mapping->binary) },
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

static void release_unloaded(struct exchange *exchange, struct process *process)
{
	for (size_t i = process->space.areas.count;
	     i-- && exchange->blocks.count < exchange->pool->blocks_an_answer - 2;) {
		struct area *area = &process->space.areas.items[i];

		if (!is_unloaded(process, area))
			continue;
		if (area->address)
			say(exchange,
			    (struct runtime_command){ COMMAND_RELEASE, area->address, area->size },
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

static void list_foreign(struct exchange *exchange, const struct process *process)
{
	struct code_range ranges[MAX_FOREIGN_RANGES];
	size_t count = 0;

	vec_each(mapping, &process->space.mappings)
		if (is_foreign(process, mapping) && count < MAX_FOREIGN_RANGES)
			ranges[count++] = (struct code_range){ mapping->start,
							       mapping->end - mapping->start };
	say(exchange, (struct runtime_command){ COMMAND_FOREIGN, .size = count * sizeof(*ranges) },
	    ranges);
}

/* Code that may be running already cannot be patched safely. */
static void give_up_patches(struct tasks *tasks, struct task *task)
{
	vec_each(mapping, &task->process->space.mappings) {
		if (!awaits_patches(task->process, mapping))
			continue;
		vec_push(&task->process->space.areas, { mapping->binary, mapping->bias });
		fail(ETIMEDOUT, "%s was loaded while uktrace was not answering",
		     mapping->binary->module->name);
		tasks_mark_gap(tasks, task, failure());
	}
}

static void forget_area(struct exchange *exchange)
{
	exchange->area.binary = NULL;
	vec_free(&exchange->bytes);
	exchange->sent = 0;
}

/* Returns whether the runtime is to ask again. */
static bool go_on(struct exchange *exchange, struct tasks *tasks, struct task *task,
		  const struct block *request)
{
	struct area *area = &exchange->area;

	if (request->kind != BLOCK_PROGRESS)
		forget_area(exchange);
	if (area->binary && request->result < 0) {
		fail(EPERM, "%s could not be patched: %s", area->binary->module->name,
		     strerror((int)(-(uint64_t)request->result % 4096)));
		tasks_mark_gap(tasks, task, failure());
		exchange->sent = exchange->bytes.count;
		area->address = 0;
	} else if (area->binary && !area->address) {
		area->address = request->result;
		vec_free(&exchange->bytes); /* there are some if the program has answered with 0 */
		exchange->bytes = patches_place(&area->binary->patches, request->entries,
						area->address, area->bias);
	}
	if (area->binary && exchange->sent < exchange->bytes.count) {
		send_bytes(exchange);
		return true;
	}
	if (area->binary)
		vec_push(&task->process->space.areas, *area);
	forget_area(exchange);
	release_unloaded(exchange, task->process);
	if (request->is_late)
		give_up_patches(tasks, task);
	if (begin_area(exchange, task->process))
		return true;
	list_foreign(exchange, task->process);
	sources_see_code(&tasks->sources, task->process);
	return false;
}

static void forget_exec(struct control_channel *channel, uint32_t process)
{
	for (size_t i = channel->execs.count; i--;)
		if (channel->execs.items[i].process == process)
			vec_remove(&channel->execs, &channel->execs.items[i]);
}

static bool answer_exec(struct control_channel *channel, const struct block *request,
			const char *body)
{
	bool follow = execs_can_follow(channel->streams->decoder.tasks->binaries->selection,
				       request, body);

	forget_exec(channel, request->process);
	if (follow)
		vec_push(&channel->execs, { request->process });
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

static struct task *greet(struct control_channel *channel, uint32_t process)
{
	struct streams *streams = channel->streams;

	forget_exec(channel, process);
	return pool_is_foreign_to(&streams->decoder.pool, process) ?
		       NULL :
		       streams_greet(streams, process);
}

/* Code that has been moved to anonymous memory or to huge pages is still its module's. */
static void identify_moved_code(struct process *process)
{
	vec_each(mapping, &process->space.mappings)
		vec_each(area, &process->space.areas)
			vec_each(code, &area->binary->patches.code)
				if (!mapping->binary &&
				    mapping->start >= area->bias + code->start &&
				    mapping->start < area->bias + code->start + code->size) {
					mapping->binary = area->binary;
					mapping->bias = area->bias;
				}
}

static struct task *look_at_mappings(struct control_channel *channel, const struct block *request)
{
	struct streams *streams = channel->streams;
	struct task *task = request->kind == BLOCK_HELLO ? greet(channel, request->process) :
							   find_asker(streams, request->task);

	if (!task || request->kind == BLOCK_PROGRESS)
		return task;
	if (task->process->is_unknown) {
		tasks_mark_gap(streams->decoder.tasks, task,
			       "libraries changed in a process whose parent is unknown");
		return NULL;
	}
	lifecycle_scan(streams->decoder.tasks, task);
	identify_moved_code(task->process);
	decoder_learn_functions(&streams->decoder);
	return task;
}

static void end_exchange(struct control_channel *channel, uint32_t task)
{
	free_exchange(table_remove(&channel->by_task, task));
}

/* The runtime marks what it has missed, unless it gave up while it started. */
static void note_abandoned(struct control_channel *channel, const struct block *request)
{
	struct stream *stream = table_get(&channel->streams->by_task, request->task);

	end_exchange(channel, request->task);
	if (request->kind == BLOCK_EXEC)
		forget_exec(channel, request->process);
	else if (stream && stream->greeted && !stream->block)
		tasks_mark_gap(channel->streams->decoder.tasks, stream->task,
			       "the program started while uktrace was not answering");
}

static void answer(struct control_channel *channel, uint32_t number)
{
	struct decoder *decoder = &channel->streams->decoder;
	const struct block request = pool_read_header(&decoder->pool, number);
	struct block *reply = pool_block(&decoder->pool, number);
	struct exchange *exchange;
	struct task *task = NULL;
	bool result;

	if (!pool_is_id(request.task) || !pool_is_id(request.process))
		return;
	exchange = table_obtain(&channel->by_task, request.task, sizeof(*exchange));
	exchange->pool = &decoder->pool;
	take_back_blocks(exchange);
	if (request.kind == BLOCK_HELLO ||
	    (request.kind != BLOCK_EXEC && request.state == REQUEST_OPEN))
		task = look_at_mappings(channel, &request);
	if (request.kind == BLOCK_EXEC)
		result = answer_exec(channel, &request, pool_body(&decoder->pool, number));
	else
		result = task && go_on(exchange, decoder->tasks, task, &request);
	reply->result = result;
	reply->next = exchange->blocks.count ? exchange->blocks.items[0] : 0;
	exchange->over = request.kind == BLOCK_EXEC || !result;
	exchange->request = number;
	decoder->pool.roles[number] = HELD_ANSWER;
	if (pool_answer(&decoder->pool, number))
		return;
	note_abandoned(channel, &request);
	pool_free(&decoder->pool, number);
}

static bool read_word(void *cache, uint64_t address, uint64_t *word)
{
	struct scanner bytes = memory_map_peek_page(cache, address);

	*word = scan_fixed(&bytes, sizeof(*word));
	return !bytes.overrun;
}

/* For the backtrace action. Returns the number by which the task's records will name the walk. */
static uint64_t walk_stack(struct task *task, const void *pt_regs)
{
	struct registers registers = arch_registers_from_kernel(pt_regs);
	stack_frame_vec frames = { 0 };
	bool is_whole = backtraces_walk(task->track.space, &registers, read_word,
					&(struct page_cache){ task->visible_id }, &frames);

	task_input(task, INPUT_BACKTRACE, .value = ++hooked_task(task)->backtraces,
		   .data = frames.items, frames.count * sizeof(*frames.items),
		   .is_whole = is_whole);
	vec_free(&frames);
	return hooked_task(task)->backtraces;
}

/* The runtime gives this block back itself. */
static void answer_by_number(struct control_channel *channel, uint32_t number)
{
	struct pool *pool = &channel->streams->decoder.pool;
	struct block *request = pool_block(pool, number);
	struct task *task = find_asker(channel->streams, request->task);

	if (task && request->kind == BLOCK_STACK)
		request->result = (int64_t)walk_stack(task, pool_body(pool, number));
	else if (task)
		request->result = (int64_t)lost_patches_find(&channel->patch_samples, task);
	pool->roles[number] = HELD_NOT;
	if (!pool_answer(pool, number))
		pool_free(pool, number);
}

static void take_spent(struct control_channel *channel, uint32_t number)
{
	struct pool *pool = &channel->streams->decoder.pool;
	uint32_t task = pool_read_header(pool, number).task;
	struct exchange *exchange = table_get(&channel->by_task, task);

	if (exchange && exchange->request == number && exchange->over)
		end_exchange(channel, task);
	else if (exchange && exchange->request == number)
		take_back_blocks(exchange);
	pool_free(pool, number);
}

void control_channel_take(struct control_channel *channel, uint32_t number)
{
	struct pool *pool = &channel->streams->decoder.pool;

	if (pool->roles[number] == HELD_ANSWER) {
		take_spent(channel, number);
	} else if (pool_is_unseen(pool, number)) {
		uint32_t kind = pool_read_header(pool, number).kind;
		index_vec *queue = kind == BLOCK_STACK || kind == BLOCK_CHECK ? &channel->quick :
										&channel->waiting;

		pool->roles[number] = HELD_REQUEST;
		vec_push(queue, number);
	}
}

bool control_channel_run(struct control_channel *channel)
{
	struct pool *pool = &channel->streams->decoder.pool;
	bool has_answered = channel->quick.count;

	while (channel->quick.count)
		answer_by_number(channel, channel->quick.items[--channel->quick.count]);
	while (channel->waiting.count && pool->own.count > pool->blocks_an_answer)
		answer(channel, channel->waiting.items[--channel->waiting.count]);
	return has_answered || channel->by_task.count || channel->waiting.count;
}

void control_channel_check(struct control_channel *channel)
{
	index_vec gone = proc_list_gone(&channel->by_task);

	vec_each(task, &gone)
		end_exchange(channel, *task);
	vec_free(&gone);
	if (++channel->checks % CHECKS_A_SEARCH == 0)
		lost_patches_check(&channel->patch_samples, channel->streams);
	for (size_t i = channel->execs.count; i--;) {
		struct pending_exec *exec = &channel->execs.items[i];

		if (proc_is_gone(exec->process) || ++exec->age > LONGEST_EXEC) {
			vec_remove(&channel->execs, exec);
			channel->unanswered++;
		}
	}
}

void control_channel_free(struct control_channel *channel)
{
	table_clear(&channel->by_task, free_exchange);
	vec_free(&channel->waiting);
	vec_free(&channel->quick);
	vec_free(&channel->execs);
	table_clear(&channel->patch_samples, vec_delete);
}
