#include "user/record/engines/mcount/control_channel.h"

#include <unistd.h>

#include "user/base/error.h"
#include "user/record/engines/mcount/execs.h"
#include "user/record/engines/mcount/lost_patches.h"
#include "user/record/engines/mcount/patch_sender.h"
#include "user/record/engines/mcount/stream.h"
#include "user/record/frames/backtraces.h"
#include "user/record/host/memory_map.h"
#include "user/record/host/proc.h"
#include "user/record/tasks/lifecycle.h"

/* In calls of control_channel_check(), which do not go on while the recorder is stopped. */
#define LONGEST_EXEC 100
#define CHECKS_A_SEARCH 10

static void forget_exec(struct control_channel *channel, uint32_t process)
{
	for (size_t i = channel->execs.count; i--;)
		if (channel->execs.items[i].process == process)
			vec_remove(&channel->execs, &channel->execs.items[i]);
}

/* A thread that is not the first changes its id in an exec, which a tracer cannot well follow. */
static enum exec_answer answer_exec(struct control_channel *channel, const struct block *request,
				    const char *body)
{
	struct decoder *decoder = &channel->registry->decoder;
	enum exec_answer answer =
		execs_can_follow(decoder->tasks->binaries->selection, request, body);

	forget_exec(channel, request->process);
	if (answer == EXEC_PRELOADS && !decoder->pool.environment)
		answer = EXEC_GOES_ALONE;
	if (answer == EXEC_IS_INJECTED &&
	    (request->task != request->process ||
	     !pool_is_mapped_by(&decoder->pool, request->task) ||
	     exec_injection_begin(&channel->injections, &decoder->pool, (pid_t)request->task,
				  proc_stat_field((pid_t)request->task, PARENT_FIELD) == getpid())))
		answer = EXEC_GOES_ALONE;
	if (answer)
		vec_push(&channel->execs, { request->process });
	return answer;
}

/* The recorder may be privileged, and must not look into other processes for the program. */
static struct task *find_requester(struct task_registry *registry, uint32_t id)
{
	struct stream *stream = table_get(&registry->by_task, id);

	if (stream && !stream->is_verified)
		stream->is_verified = !pool_is_foreign_to(&registry->decoder.pool, id);
	return stream && stream->is_verified ? stream->task : NULL;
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
	struct task_registry *registry = channel->registry;
	struct task *task = NULL;

	if (request->kind == BLOCK_HELLO)
		forget_exec(channel, request->process);
	if (request->kind != BLOCK_HELLO)
		task = find_requester(registry, request->task);
	else if (!pool_is_foreign_to(&registry->decoder.pool, request->process))
		task = registry_note_hello(registry, request->process);

	if (!task || request->kind == BLOCK_PROGRESS)
		return task;
	if (task->process->is_unknown) {
		tasks_mark_gap(registry->decoder.tasks, task,
			       "libraries changed in a process whose parent is unknown");
		return NULL;
	}
	lifecycle_scan(registry->decoder.tasks, task);
	identify_moved_code(task->process);
	decoder_learn_functions(&registry->decoder);
	return task;
}

static void end_exchange(struct control_channel *channel, uint32_t task)
{
	patch_sender_free(table_remove(&channel->by_task, task));
}

/* The runtime has timed out. It marks the gap itself, unless it was still starting. */
static void note_abandoned(struct control_channel *channel, const struct block *request)
{
	struct stream *stream = table_get(&channel->registry->by_task, request->task);

	end_exchange(channel, request->task);
	if (request->kind == BLOCK_EXEC)
		forget_exec(channel, request->process);
	else if (stream && stream->hello_time && !stream->block)
		tasks_mark_gap(channel->registry->decoder.tasks, stream->task,
			       "the program started while uktrace was not answering");
}

static void answer(struct control_channel *channel, uint32_t number)
{
	struct decoder *decoder = &channel->registry->decoder;
	const struct block request = pool_read_header(&decoder->pool, number);
	struct block *reply = pool_block(&decoder->pool, number);
	struct patch_sender *sender;
	struct task *task = NULL;
	int result = 0;

	if (!pool_is_id(request.task) || !pool_is_id(request.process))
		return;
	sender = table_obtain(&channel->by_task, request.task, sizeof(*sender));
	sender->pool = &decoder->pool;
	patch_sender_recycle(sender);
	if (channel->on_libraries)
		task = request.kind == BLOCK_LIBRARIES ?
			       find_requester(channel->registry, request.task) :
			       NULL;
	else if (request.kind == BLOCK_EXEC)
		result = answer_exec(channel, &request, pool_body(&decoder->pool, number));
	else if (request.kind == BLOCK_HELLO || request.state == REQUEST_OPEN)
		task = look_at_mappings(channel, &request);
	if (task && channel->on_libraries)
		channel->on_libraries(channel->context, task);
	else if (task)
		result = patch_sender_answer(sender, decoder->tasks, task, &request);
	reply->result = result;
	reply->next = sender->blocks.count ? sender->blocks.items[0] : 0;
	sender->over = request.kind == BLOCK_EXEC || !result;
	sender->request = number;
	decoder->pool.roles[number] = BLOCK_IS_ANSWER;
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

/* The answer is just `result`, and the runtime frees the block itself. */
static void answer_by_number(struct control_channel *channel, uint32_t number)
{
	struct pool *pool = &channel->registry->decoder.pool;
	struct block *request = pool_block(pool, number);
	struct task *task = find_requester(channel->registry, request->task);

	if (task && request->kind == BLOCK_STACK)
		request->result = (int64_t)walk_stack(task, pool_body(pool, number));
	else if (task)
		request->result = (int64_t)lost_patches_find(&channel->patch_samples, task);
	memset(pool_body(pool, number), 0, BLOCK_BYTES - BLOCK_HEADER); /* or it reads as records */
	pool->roles[number] = BLOCK_IS_UNSEEN;
	if (!pool_answer(pool, number))
		pool_free(pool, number);
}

static void take_read_answer(struct control_channel *channel, uint32_t number)
{
	struct pool *pool = &channel->registry->decoder.pool;
	uint32_t task = pool_read_header(pool, number).task;
	struct patch_sender *sender = table_get(&channel->by_task, task);

	if (sender && sender->request == number && sender->over)
		end_exchange(channel, task);
	else if (sender && sender->request == number)
		patch_sender_recycle(sender);
	pool_free(pool, number);
}

void control_channel_take(struct control_channel *channel, uint32_t number)
{
	struct pool *pool = &channel->registry->decoder.pool;

	if (pool->roles[number] == BLOCK_IS_ANSWER) {
		take_read_answer(channel, number);
	} else if (pool_is_unseen(pool, number)) {
		uint32_t kind = pool_read_header(pool, number).kind;
		index_vec *queue = kind == BLOCK_STACK || kind == BLOCK_CHECK ? &channel->quick :
										&channel->waiting;

		pool->roles[number] = BLOCK_IS_REQUEST;
		vec_push(queue, number);
	}
}

bool control_channel_run(struct control_channel *channel)
{
	struct pool *pool = &channel->registry->decoder.pool;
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
	for (pid_t process; (process = exec_injection_take_failure(&channel->injections));) {
		tasks_warn(channel->registry->decoder.tasks, "process %d is not traced: %s",
			   process, failure());
		forget_exec(channel, process);
	}
	if (++channel->checks % CHECKS_A_SEARCH == 0)
		lost_patches_check(&channel->patch_samples, channel->registry);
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
	exec_injection_end_all(&channel->injections);
	table_clear(&channel->by_task, patch_sender_free);
	vec_free(&channel->waiting);
	vec_free(&channel->quick);
	vec_free(&channel->execs);
	table_clear(&channel->patch_samples, vec_delete);
}
