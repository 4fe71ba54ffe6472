#include "mcount-compat/requests.h"

#include <errno.h>

#include "mcount-compat/blocks.h"
#include "mcount-compat/limits.h"
#include "mcount-compat/patches.h"

#define LOWEST_ADDRESS (1UL << 20)
#define STEP (1UL << 20)
#define ROOM_FOR_HEAP (1UL << 30)

/* Even a silent recorder must learn later that a program or an exchange was given up. */
static struct block *take_block(enum block_kind kind)
{
	bool is_needed = kind == BLOCK_HELLO || kind == BLOCK_PROGRESS;
	struct block *block =
		session && (is_needed || !waits_are_futile()) ? blocks_take(USE_ANY) : NULL;

	if (block) {
		block->kind = kind;
		block->task = thread.cursor.task;
	}
	return block;
}

static struct block *begin_request(enum block_kind kind)
{
	struct block *block = take_block(kind);

	if (block) {
		block->task = SYSTEM(gettid, 0);
		block->process = SYSTEM(getpid, 0);
	}
	return block;
}

static bool await_answer(struct block *request)
{
	struct wait wait = { 0 };

	blocks_announce(request);
	while (load(&request->state) == REQUEST_OPEN &&
	       waits_go_on(&wait, &request->state, REQUEST_OPEN))
		;
	waits_end(&wait);
	return !replace(&request->state, REQUEST_OPEN, REQUEST_ABANDONED);
}

static long map_at(uint64_t address, uint64_t size, int protection)
{
	return SYSTEM(mmap, address, size, protection,
		      MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0), -1);
}

/*
 * Below the code if it lies high. Otherwise as far above it as will do, since the heap grows from
 * just behind it; but if that leaves the heap little room, in what space there is below.
 */
long requests_reserve_near(uint64_t start, uint64_t end, uint64_t size, int protection)
{
	uint64_t lowest =
		end > MACHINE_REACH + LOWEST_ADDRESS ? end - MACHINE_REACH : LOWEST_ADDRESS;
	uint64_t highest = start + MACHINE_REACH - size;
	bool below = start > MACHINE_REACH ||
		     (MACHINE_REACH < ROOM_FOR_HEAP && start >= lowest + size + STEP);
	long area = map_at(0, size, protection);

	if (area < 0 || ((uint64_t)area >= lowest && (uint64_t)area <= highest))
		return area;
	SYSTEM(munmap, area, size);
	for (uint64_t at = (below ? start - size - STEP : highest) & -LARGEST_PAGE; at >= lowest;
	     at -= STEP) {
		area = map_at(at, size, protection);
		if (area != -EEXIST)
			return area;
	}
	return -ENOMEM;
}

/* A processor that lacks the further protection refuses it. */
static long seal(const struct runtime_command *command)
{
	const long usual = PROT_READ | PROT_EXEC;

	if (command->other &&
	    !SYSTEM(mprotect, command->address, command->size, usual | command->other))
		return 0;
	return SYSTEM(mprotect, command->address, command->size, usual);
}

static long run_command(const struct runtime_command *command)
{
	switch (command->kind) {
	case COMMAND_RESERVE:
		limits_update(command->size);
		return requests_reserve_near(command->address, command->other, command->size,
					     PROT_READ | PROT_WRITE);
	case COMMAND_WRITE:
		machine_copy((void *)command->address, command + 1, command->size);
		machine_publish_code(command->address, command->size);
		return 0;
	case COMMAND_OPEN:
		return SYSTEM(mprotect, command->address, command->size,
			      PROT_READ | PROT_WRITE | PROT_EXEC);
	case COMMAND_SEAL:
		return seal(command);
	case COMMAND_PATCH:
		patches_apply((struct code_range){ command->address, command->size },
			      (const void *)command->other);
		return 0;
	case COMMAND_DESCRIBE:
		patches_add_area((struct code_range){ command->address, command->size },
				 (const void *)command->other);
		return 0;
	case COMMAND_RELEASE:
		patches_remove_area(command->address);

		return SYSTEM(munmap, command->address, command->size);
	case COMMAND_FOREIGN:
		patches_set_foreign((const void *)(command + 1),
				    command->size / sizeof(struct code_range));
		return 0;
	default:
		return -EINVAL;
	}
}

/* Stops at the first failure. The blocks are left for the recorder to free. */
static long run_commands(uint32_t first)
{
	long result = 0;

	for (const struct block *block; first; first = block->next) {
		const char *at = (const char *)(block = blocks_at(first)) + BLOCK_HEADER;

		for (const char *end = at + block->used; at < end && result >= 0;
		     at += command_length((const void *)at))
			result = run_command((const void *)at);
	}
	return result;
}

static bool exchange(enum block_kind kind, bool is_behind)
{
	long result = 0;
	bool more = true;

	for (; more; kind = BLOCK_PROGRESS) {
		struct block *request = begin_request(kind);

		if (!request)
			return false;
		request->result = result;
		request->is_late = is_behind;
		request->entries[RUNTIME_RECORD] = (uintptr_t)runtime_record;
		request->entries[RUNTIME_RETURNED] = (uintptr_t)runtime_returned;
		request->entries[RUNTIME_DEPART] = (uintptr_t)runtime_depart;
		request->entries[RUNTIME_INTERCEPT] = (uintptr_t)runtime_intercept;
		request->entries[RUNTIME_VALUES] = (uintptr_t)runtime_values;
		if (!await_answer(request))
			return false;
		/* Processes of other users may share the memory, so the recorder acts by ptrace. */
		result = is_attached ? 0 : run_commands(request->next);
		more = !is_attached && request->result;
		blocks_announce(request);
	}
	return true;
}

enum update_result requests_update(enum block_kind kind)
{
	static bool is_behind; /* the recorder has missed a change of libraries */
	bool was_behind = is_behind;

	is_behind = !exchange(kind, was_behind);
	if (!is_attached)
		limits_update(0);
	return !is_behind ? UPDATE_DONE : was_behind ? UPDATE_STILL_BEHIND : UPDATE_FELL_BEHIND;
}

/* For the requests that are answered by a number alone; 0 if they are not. */
static uint64_t await_number(struct block *request)
{
	uint64_t number;

	if (!await_answer(request))
		return 0;
	number = request->result;
	blocks_give_back(request);
	return number;
}

uint64_t requests_check_patches(void)
{
	struct block *request = take_block(BLOCK_CHECK);

	return request ? await_number(request) : 0;
}

/* The recorder reads the stack while the task waits, which takes no system call here. */
uint64_t requests_walk_stack(void)
{
	struct block *request = take_block(BLOCK_STACK);

	if (!request)
		return 0;
	machine_save_frame((uint64_t *)((char *)request + BLOCK_HEADER));
	return await_number(request);
}

/* Copies what fits. The block is zeroed, so the text is ended. Returns where the next would go. */
static size_t put_text(struct block *request, size_t at, const char *text)
{
	while (*text && at + 1 < BLOCK_BYTES)
		((char *)request)[at++] = *text++;
	return at + 1;
}

/* The arguments matter if the program is the loader. */
enum exec_answer requests_follow_exec(int directory, const char *path, char *const *arguments)
{
	struct block *request = path ? begin_request(BLOCK_EXEC) : NULL;
	size_t at;
	enum exec_answer answer;

	if (!request)
		return EXEC_GOES_ALONE;
	request->directory = directory;
	at = put_text(request, BLOCK_HEADER, path);
	for (size_t i = 1; i <= EXEC_ARGUMENTS && arguments && arguments[0] && arguments[i]; i++)
		at = put_text(request, at, arguments[i]);
	if (!await_answer(request))
		return EXEC_GOES_ALONE;
	answer = request->result;
	blocks_announce(request);
	return answer;
}
