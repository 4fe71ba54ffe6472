#include "user/record/engines/mcount/waiting_stacks.h"

#include "user/record/engines/mcount/hook_records.h"
#include "user/record/frames/backtraces.h"

/* The last page that was read from a task. */
struct reader {
	pid_t task;
	uint64_t address;
	uint8_t bytes[STACK_PAGE];
};

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	struct reader *reader = context;
	uint64_t page = address & -STACK_PAGE;

	if (page != reader->address)
		reader->address =
			memory_map_peek(reader->task, page, reader->bytes, STACK_PAGE) ? page : 0;
	if (!reader->address || address - page > STACK_PAGE - sizeof(*word))
		return false;
	memcpy(word, reader->bytes + (address - page), sizeof(*word));
	return true;
}

uint64_t waiting_stacks_walk(struct task *task, const void *registers)
{
	struct registers known = arch_registers_from_kernel(registers);
	stack_frame_vec frames = { 0 };
	bool is_whole = backtraces_walk(task->track.space, &known, read_word,
					&(struct reader){ task->visible_id }, &frames);

	task_input(task, INPUT_BACKTRACE, .value = ++hooked_task(task)->backtraces,
		   .data = frames.items, frames.count * sizeof(*frames.items),
		   .is_whole = is_whole);
	vec_free(&frames);
	return hooked_task(task)->backtraces;
}
