/*
 * An input is an ELF file, and a last byte that chooses the options. It is planned, and asked what
 * a recorder asks while the program runs. It is never run.
 */
#include <fcntl.h>
#include <sanitizer/lsan_interface.h>
#include <sys/param.h>

#include "tests/fuzz/fuzz.h"
#include "user/base/text.h"
#include "user/plan/uprobe/late_exits.h"
#include "user/record/session/record.h"
#include "user/record/sources/usdt/usdt_arguments.h"
#include "user/symbols/data_symbols.h"
#include "user/symbols/dwarf/code_places.h"
#include "user/symbols/dwarf/definitions.h"
#include "user/symbols/functions.h"
#include "user/symbols/module_open.h"
#include "user/symbols/stack_walk.h"

#define MOST_FUNCTIONS 64
#define STACK_ADDRESS 0x7ff000000000
#define STACK_SIZE 1024

static const char *const choices[] = {
	"--engine=bpf",
	"--engine=mcount",
	"--engine=bpf -a",
	"--engine=mcount -a -P . --demangle=full",
	"--engine=bpf -l",
	"--engine=bpf --probes=classic",
	"--engine=bpf --max-overhead=5 -R .@retval",
	"--engine=bpf -F main -D 3 -N ^[a-d] -L .c",
	"--engine=mcount -F main -D 3 -A .@arg1/s,fparg1 -W var:sink",
	"--engine=bpf -e -Z 16 -T .@backtrace",
	"--engine=mcount -e --force",
};

/* libelf forgets what it has read once libdw asks it for all of a file that lacks .eh_frame. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libelf.so";
}

static struct module *locate(void *module, uint64_t address, uint64_t *bias)
{
	struct scanner code = module_code(module, address);

	*bias = 0;
	return scan_left(&code) ? module : NULL;
}

/* The file's own bytes serve as the stack. */
static void walk_from(struct module *module, uint64_t address)
{
	struct walked_process process = { module, locate, STACK_ADDRESS, module->image,
					  MIN(module->size, STACK_SIZE) };
	struct registers registers = { 0 };
	stack_frame_vec frames = { 0 };

	registers_set(&registers, UNWIND_IP, address);
	registers_set(&registers, UNWIND_STACK_POINTER, STACK_ADDRESS);
	stack_walk(&process, &registers, 8, &frames);
	vec_free(&frames);
}

static void ask_about(struct module *module, struct code_places *places, struct function function)
{
	uint64_t middle = function.address + function.size / 2;
	site_vec sites = { 0 };
	struct site site;

	code_places_find(places, middle);
	data_symbols_name(module, middle);
	late_exit_after(module, middle, 0, &site);
	late_exits_of(module, function.address, 0, &sites);
	walk_from(module, middle);
	vec_free(&sites);
}

static void ask_for_sources(const struct module *module)
{
	struct definitions *definitions = definitions_open(module);
	uint32_t line;

	for (uint32_t i = 0; i < MIN(module->own_count, MOST_FUNCTIONS); i++) {
		const struct function *function = &module->functions.items[i];
		struct definition_query query = { function->address, function->name,
						  function->aliases };
		const char *file = definitions_source(definitions, query, &line);

		free(text_copy(file ?: ""));
	}
	definitions_close(definitions);
}

static void ask(struct module *module)
{
	struct code_places *places = code_places_create(module, false);
	struct usdt_arguments arguments;

	module_load_functions(module, false);
	for (uint32_t i = 0; i < MIN(module->own_count, MOST_FUNCTIONS); i++)
		ask_about(module, places, module->functions.items[i]);
	vec_each(site, &module->usdt_sites)
		usdt_arguments_parse(module, site, &arguments);
	ask_for_sources(module);
	code_places_free(places);
}

static void plan(const char *choice)
{
	char *line = text_format("record --dry-run %s ./program", choice);
	struct fuzz_command command;

	FUZZ_CHECK(!fuzz_command_parse(&command, line));
	record_print_plan(&(struct record_request){ .command = command.options.program,
						    .selection = &command.options.selection });
	fuzz_command_free(&command);
	free(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t choice = fuzz_choice(data, size, 0, ARRAY_SIZE(choices) + 1);
	struct module *module;

	fuzz_write("program", data, size);
	if (choice < ARRAY_SIZE(choices)) {
		plan(choices[choice]);
	} else if (!module_open(open("program", O_RDONLY), "program", &module)) {
		ask(module);
		module_close(module);
	}
	fuzz_empty_folder();
	return 0;
}

/* Nearly all of a file is found by offsets, so nothing may move. Its many zeroes matter least. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	static const uint8_t zeroes[32];
	size_t start, length = 1 + rand_r(&seed) % sizeof(zeroes);

	if (size <= sizeof(zeroes) || !(rand_r(&seed) % 64))
		return LLVMFuzzerMutate(data, size, room);
	if (!(rand_r(&seed) % 16)) {
		data[size - 1] = rand_r(&seed);
		return size;
	}
	for (int tries = 0; tries < 8; tries++) {
		start = rand_r(&seed) % (size - sizeof(zeroes));
		if (memcmp(data + start, zeroes, sizeof(zeroes)) != 0)
			break;
	}
	LLVMFuzzerMutate(data + start, length, length);
	return size;
}
