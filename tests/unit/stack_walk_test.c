/* Walks this program's own stack, and compares the frames with those that the C library finds. */
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/uio.h>
#include <ucontext.h>
#include <unistd.h>

#include "user/symbols/functions.h"
#include "user/symbols/module_open.h"
#include "user/symbols/stack_walk.h"

#define MAX_FRAMES 64

static struct table modules;

static struct module *locate(void *context, uint64_t address, uint64_t *bias)
{
	struct link_map *map;
	struct module *module;
	const char *path;
	Dl_info unused;

	(void)context;
	if (!dladdr1((void *)address, &unused, (void **)&map, RTLD_DL_LINKMAP))
		return NULL;
	*bias = map->l_addr;
	path = *map->l_name ? map->l_name : "/proc/self/exe";
	module = table_get(&modules, (uintptr_t)map);
	if (!module && !module_open(open(path, O_RDONLY), path, &module)) {
		module_load_functions(module, false);
		table_put(&modules, (uintptr_t)map, module);
	}
	return module;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	struct iovec to = { word, sizeof(*word) }, from = { (void *)address, sizeof(*word) };

	(void)context;
	return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == sizeof(*word);
}

static const struct walked_process live = { .locate = locate, .read = read_word };

/* What look() saw. */
static struct {
	struct registers registers;
	uint64_t stack[512];
	void *expected[MAX_FRAMES];
	size_t expected_count;
	stack_frame_vec frames;
	bool complete;
} seen;

static __attribute__((noinline)) void look(void)
{
	/* A sanitizer's own backtrace() would add a frame. */
	typeof(backtrace) *library_backtrace = dlsym(RTLD_NEXT, "backtrace");
	static ucontext_t context;

	getcontext(&context);
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++)
		registers_set(
			&seen.registers, number,
			*(uint64_t *)((char *)&context + arch_signal_register_offset(number)));
	for (size_t i = 0; i < ARRAY_SIZE(seen.stack); i++)
		read_word(NULL, seen.registers.values[UNWIND_STACK_POINTER] + 8 * i,
			  &seen.stack[i]);
	seen.expected_count = library_backtrace(seen.expected, MAX_FRAMES);
	seen.frames.count = 0;
	seen.complete = stack_walk(&live, &seen.registers, MAX_FRAMES, &seen.frames);
}

static const char *name_of(size_t index)
{
	const struct stack_frame *frame = &seen.frames.items[index];
	uint32_t function = module_function_at(frame->module, stack_frame_place(frame));

	return function == NO_FUNCTION ? "" : frame->module->functions.items[function].name;
}

static void assert_as_backtrace(void)
{
	assert_true(seen.complete);
	assert_int_equal(seen.frames.count, seen.expected_count);
	assert_string_equal(name_of(0), "look");
	for (size_t i = 1; i < seen.frames.count; i++) {
		assert_int_equal(seen.frames.items[i].address, (uintptr_t)seen.expected[i]);
		assert_int_equal(seen.frames.items[i].sp, seen.frames.items[i - 1].cfa);
	}
}

/* Its frame address is an expression that reads memory. */
static __attribute__((noinline)) void realigned(void)
{
	volatile size_t size = 100;
	char aligned[64] __attribute__((aligned(64))), variable[size];

	asm volatile("" : : "r"(aligned), "r"(variable) : "memory");
	look();
	asm volatile("");
}

TEST(agrees_with_the_c_library)
{
	realigned();
	assert_as_backtrace();
	assert_string_equal(name_of(1), "realigned");
}

static void handle(int number)
{
	(void)number;
	look();
	asm volatile("");
}

TEST(follows_a_signal_to_another_stack)
{
	static char other[1 << 18];

	sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = sizeof(other) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
	assert_as_backtrace();
	assert_true(seen.frames.items[2].is_signal_return);
	assert_true(seen.frames.items[3].interrupted);
}

/* They call their argument, and have no call-frame information. */
void linked(void (*callee)(void)), unlinked(void (*callee)(void));

asm(".pushsection .text\n"
    ".type linked, @function; .type unlinked, @function\n"
    "linked: push %rbp; mov %rsp, %rbp; sub $32, %rsp; call *%rdi; leave; ret\n"
    ".size linked, . - linked\n"
    "unlinked: sub $24, %rsp; call *%rdi; add $24, %rsp; ret\n"
    ".size unlinked, . - unlinked\n"
    ".popsection");

TEST(falls_back_on_the_frame_pointer)
{
	linked(look);
	assert_string_equal(name_of(1), "linked");
	assert_string_equal(name_of(2), __func__);
}

TEST(ends_where_it_could_only_guess)
{
	unlinked(look);
	assert_false(seen.complete);
	assert_int_equal(seen.frames.count, 2);
	assert_string_equal(name_of(1), "unlinked");
	assert_int_equal(seen.frames.items[1].cfa, 0);
}

static struct walked_process copied(const void *stack, size_t size)
{
	return (struct walked_process){ NULL, locate, seen.registers.values[UNWIND_STACK_POINTER],
					stack, size };
}

TEST(a_short_copy_gives_the_first_frames)
{
	stack_frame_vec frames = { 0 };

	realigned();
	for (size_t size = 0; size <= sizeof(seen.stack); size += 12) {
		struct walked_process process = copied(seen.stack, size);
		bool complete;

		frames.count = 0;
		complete = stack_walk(&process, &seen.registers, MAX_FRAMES, &frames);
		assert_true(!complete || frames.count == seen.frames.count);
		for (size_t i = 0; i < frames.count; i++)
			assert_int_equal(frames.items[i].address, seen.frames.items[i].address);
	}
	assert_true(frames.count > 2);
	vec_free(&frames);
}

TEST(every_walk_of_a_damaged_stack_ends)
{
	const size_t words = ARRAY_SIZE(seen.stack);
	stack_frame_vec frames = { 0 };

	realigned();
	for (int round = 0; round < 2000; round++) {
		uint64_t stack[ARRAY_SIZE(seen.stack)];
		struct walked_process process = copied(stack, sizeof(stack));

		memcpy(stack, seen.stack, sizeof(stack));
		for (int i = 0; i < 100; i++)
			stack[next_random() % words] = seen.stack[next_random() % words];
		frames.count = 0;
		stack_walk(&process, &seen.registers, SIZE_MAX, &frames);
		assert_in_range(frames.count, 1, words + 1);
	}
	vec_free(&frames);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_the_c_library),
		cmocka_unit_test(follows_a_signal_to_another_stack),
		cmocka_unit_test(falls_back_on_the_frame_pointer),
		cmocka_unit_test(ends_where_it_could_only_guess),
		cmocka_unit_test(a_short_copy_gives_the_first_frames),
		cmocka_unit_test(every_walk_of_a_damaged_stack_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
