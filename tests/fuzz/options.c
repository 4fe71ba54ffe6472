/*
 * An input is a command line, and behind its first line end the text of every file that the line
 * names: an option file, a script or --extern. Commands that only read are run on a recording.
 */
#include "tests/fuzz/fuzz.h"
#include "user/base/text.h"
#include "user/cli/commands/samples.h"
#include "user/cli/options/storage_options.h"
#include "user/spec/text_file.h"

#define READING                                                                             \
	(COMMAND_REPLAY | COMMAND_REPORT | COMMAND_GRAPH | COMMAND_DUMP | COMMAND_EXPLAIN | \
	 COMMAND_INFO)

/* The linker's --wrap keeps the input from naming any other file. */
#define WRAP(reader, file)                                                              \
	int __real_##reader(const char *path, line_taker *take, void *context);         \
	int __wrap_##reader(const char *path, line_taker *take, void *context);         \
	int __wrap_##reader(const char *path __attribute__((unused)), line_taker *take, \
			    void *context)                                              \
	{                                                                               \
		return __real_##reader(file, take, context);                            \
	}

WRAP(text_file_each_line, "text.py")
WRAP(script_each_option_line, "text.py")

static void run(struct fuzz_command *command)
{
	struct options *options = &command->options;

	if (options->help || options->version || samples_check_recording(options) ||
	    storage_options_check(options) || !(options->command->bit & READING))
		return;
	options->recording = RECORDING;
	options->other_recording = options->other_recording ? RECORDING : NULL;
	options->style.path = NULL;
	fuzz_command_show(command);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *line_end = memchr(data, '\n', size) ?: data + size;
	const uint8_t *text = line_end + (line_end < data + size);
	char *line = text_copy_part((const char *)data, line_end - data);
	struct fuzz_command command;

	fuzz_write("text.py", text, data + size - text);
	if (!fuzz_command_parse(&command, line))
		run(&command);
	fuzz_command_free(&command);
	free(line);
	return 0;
}
