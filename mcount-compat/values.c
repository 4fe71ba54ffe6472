/* Runs a recipe. The kernel reads what pointers point to, so a bad one cannot fault. */

#include <linux/fcntl.h>
#include <sys/resource.h>

#include "mcount-compat/blocks.h"
#include "mcount-compat/records.h"
#include "mcount-compat/requests.h"

hook_handler values_read;

struct span {
	uint64_t address, size;
};

/* Returns how many bytes were read. The kernel reads a span whole or not at all. */
static long read_safely(void *to, uint64_t address, uint64_t size)
{
	uint64_t first = PAGE - address % PAGE < size ? PAGE - address % PAGE : size;
	struct span local = { (uintptr_t)to, size };
	struct span remote[] = { { address, first }, { address + first, size - first } };

	/* A seccomp filter might kill the program for this call. */
	if (address < PAGE || load(&pool->sandboxed))
		return 0;
	return SYSTEM(process_vm_readv, thread.cursor.task, &local, 1, remote, 2);
}

static void follow(struct reading *reading, uint8_t how)
{
	char *text = (char *)(reading + 1);
	uint64_t pointer = reading->word;
	long size;

	if (how == FOLLOW_STD_STRING &&
	    read_safely(&pointer, pointer, sizeof(pointer)) != sizeof(pointer))
		return;
	size = read_safely(text, pointer, TEXT_BYTES);
	while (reading->length < size && text[reading->length])
		reading->length++;
	reading->has_text = reading->length < size || size == TEXT_BYTES;
}

/* The descriptor is in use for three system calls, in which another thread could notice it. */
static bool read_memory(unsigned field, __u64 *word)
{
	char text[128] = "";
	long fd = SYSTEM(openat, AT_FDCWD, "/proc/self/statm", O_RDONLY | O_CLOEXEC);
	long size = fd < 0 ? 0 : SYSTEM(read, fd, text, sizeof(text));

	if (fd >= 0)
		SYSTEM(close, fd);
	*word = 0;
	for (long i = 0; i < size; i++) {
		if (text[i] == ' ' && !field--)
			return true;
		*word = text[i] == ' ' ? 0 : *word * 10 + (text[i] - '0');
	}
	return false;
}

/*
 * Reads what the kernel knows about the process, unless a seccomp filter might forbid it. Inlined,
 * its buffers would take room on the stack of every hook that reads a value.
 */
static __attribute__((noinline)) bool read_counter(struct value_read read, __u64 *word)
{
	struct rusage usage = { 0 };

	if (read.source == READ_CPU && machine_cpu(word))
		return true;
	if (load(&pool->sandboxed))
		return false;
	*word = 0;
	if (read.source == READ_CPU)
		return !SYSTEM(getcpu, word);
	if (read.source == READ_MEMORY)
		return read_memory(read.index, word);
	if (SYSTEM(getrusage, RUSAGE_THREAD, &usage))
		return false;
	*word = read.index ? usage.ru_minflt : usage.ru_majflt;
	return true;
}

static bool read_word(struct saved_registers *registers, const uint64_t *slot,
		      struct value_read read, __u64 *word)
{
	const uint64_t *place = slot + read.index;

	if (read.source == READ_GENERAL)
		return machine_general(registers, read.index, word);
	if (read.source == READ_FRAMES)
		return (*word = requests_walk_stack());
	if (read.source >= READ_CPU)
		return read_counter(read, word);
	if (read.source != READ_STACK)
		return machine_real(read.source == READ_EXTENDED, read.index, word);
	/* The stack may end with this page. */
	if ((uintptr_t)place / PAGE != (uintptr_t)slot / PAGE && !load(&pool->sandboxed))
		return read_safely(word, (uintptr_t)place, sizeof(*word)) == sizeof(*word);
	if ((uintptr_t)place / PAGE != (uintptr_t)slot / PAGE)
		return false;
	*word = *place;
	return true;
}

/* One at a time, as the stack may be a fiber's or a signal handler's, and small. */
void values_read(struct saved_registers *registers, uint64_t *sp, int32_t word)
{
	const struct recipe *recipe = machine_hook_data(sp);
	const uint64_t *slot = sp + (word >> HOOK_KIND_BITS);

	if (!session || !blocks_recorder_lives())
		return;
	records_put(HOOK_NOTHING, 0, 0, NULL); /* after this the thread knows its id */
	for (uint32_t i = 0; i < recipe->count && session; i++) {
		uint64_t words[READING_BYTES(TEXT_BYTES) / sizeof(uint64_t)];
		struct reading *reading = (struct reading *)words;

		*reading = (struct reading){ 0 };
		if (recipe->reads[i].source == READ_GLOBAL)
			*reading = (struct reading){
				*(const volatile uint64_t *)((const char *)&recipe->reads[i]
								     .distance +
							     recipe->reads[i].distance),
				.has_word = true
			};
		else
			reading->has_word =
				read_word(registers, slot, recipe->reads[i], &reading->word);
		if (reading->has_word && recipe->reads[i].follow)
			follow(reading, recipe->reads[i].follow);
		for (size_t at = 0; at < READING_BYTES(reading->length) / sizeof(*words); at++)
			records_put(HOOK_READING, PLACE(slot), word & HOOK_KIND_MASK, &words[at]);
	}
}
