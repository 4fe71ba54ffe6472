#include "user/record/injection/stacks.h"

#include <sys/uio.h>
#include <unistd.h>

/* A fiber's stack may lie in the heap, where nothing shows its end. */
#define LONGEST_STACK (128 << 10)

/* A handler may run on a stack of its own, and may have switched to a fiber's. */
#define MOST_STACKS 4

/* The read ends at the guard page of the next thread's stack. */
static struct stack_copy copy_stack(pid_t thread, uint64_t sp, uint64_t *buffer)
{
	struct stack_copy copy = { sp & -sizeof(uint64_t) };
	ssize_t size =
		process_vm_readv(thread, &(struct iovec){ buffer, LONGEST_STACK }, 1,
				 &(struct iovec){ (void *)copy.address, LONGEST_STACK }, 1, 0);

	vec_append(&copy.words, buffer, size > 0 ? size / sizeof(*buffer) : 0);
	copy.is_cut = size == LONGEST_STACK;
	return copy;
}

static void find_frames(struct stopped_stacks *stacks, pid_t thread, const struct stack_copy *copy,
			uint64_t *buffer, int stacks_left)
{
	const address_vec *words = &copy->words;

	for (size_t at = 0; arch_find_signal_frame(words->items, words->count, copy->address, &at);
	     at++) {
		uint64_t sp = words->items[at - 1];
		struct stack_copy other;

		vec_push(&stacks->resumptions,
			 { words->items[at], .place = copy->address + at * sizeof(sp) });
		if (!stacks_left || sp - copy->address < words->count * sizeof(sp))
			continue;
		other = copy_stack(thread, sp, buffer);
		find_frames(stacks, thread, &other, buffer, --stacks_left);
		vec_free(&other.words);
	}
}

void stopped_stacks_read(struct stopped_stacks *stacks, struct world *world)
{
	uint64_t *buffer = reallocate(NULL, LONGEST_STACK, 1);

	vec_each(thread, &world->threads) {
		const uint64_t *registers = thread->registers.words;

		vec_push(&stacks->copies, { 0 });
		if (!thread->is_listed)
			continue;
		*vec_last(&stacks->copies) =
			copy_stack(thread->id, registers[arch_sp_word], buffer);
		vec_push(&stacks->resumptions, { registers[arch_ip_word], thread });
		find_frames(stacks, thread->id, vec_last(&stacks->copies), buffer, MOST_STACKS);
	}
	free(buffer);
}

void stopped_stacks_free(struct stopped_stacks *stacks)
{
	vec_each(copy, &stacks->copies)
		vec_free(&copy->words);
	vec_free(&stacks->copies);
	vec_free(&stacks->resumptions);
}

/* A sleeper is just behind its system call, where no patch leaves it anything to be moved for. */
void resumption_move(struct resumption *resumption, int memory, uint64_t ip)
{
	struct halted_thread moved;

	if (!resumption->thread) {
		if (pwrite(memory, &ip, sizeof(ip), (off_t)resumption->place) == sizeof(ip))
			resumption->ip = ip;
		return;
	}
	moved = *resumption->thread;
	moved.registers.words[arch_ip_word] = ip;
	if (moved.state == FENCED_STOPPED && halted_thread_write(&moved))
		resumption->ip = ip;
}
