/*
 * An input is the records of a made-up run of programs/fuzzed.c, and last bytes that choose the
 * options and a view. Whatever a program does, its recording must be sound.
 */
#include <fcntl.h>
#include <unistd.h>

#include "tests/fuzz/records/script.h"
#include "user/base/text.h"
#include "user/record/session/program.h"
#include "user/store/reader.h"
#include "user/store/task_reader.h"

#define VALUES \
	"-a -R leaf@retval/s -W cpu -W var:watched -T calls_at_once@read=proc/statm,read=page-fault"

static const char *const choices[] = {
	"--engine=bpf",
	"--engine=mcount -P .",
	("--engine=bpf " VALUES),
	("--engine=mcount -P . " VALUES),
	"--engine=bpf -T .@backtrace",
	"--engine=mcount -P . -T .@backtrace -t 1us",
	"--engine=bpf --max-overhead=5",
	"--engine=bpf -t 1us",
	"--engine=bpf --probes=classic -D 4",
	"--engine=bpf -e",
	"--engine=mcount -P . -e",
};

static void check_recording(int fd)
{
	struct reader *reader;
	struct event event;

	FUZZ_CHECK(!reader_open(fd, "data", &reader));
	for (uint32_t i = 0; i < reader_catalog(reader)->tasks.count; i++) {
		struct task_reader *task = reader_begin_task(reader, i);

		while (task_reader_next(task, &event))
			continue;
		task_reader_end(task);
	}
	FUZZ_CHECK(reader_is_complete(reader) && !reader_is_damaged(reader));
	reader_free(reader);
}

static void record(struct selection *selection, int fd, struct scanner input)
{
	struct recorder recorder;
	struct script script = { input, &recorder, .time = 1000000 };
	struct tasks *tasks = &recorder.tasks;

	FUZZ_CHECK(!program_open(&recorder, selection, (char *[]){ SUBJECT, NULL }));
	getrlimit(RLIMIT_NOFILE, &recorder.inheritance.files);
	tasks->filter = filter_create(selection->filter, &recorder.catalog, selection->demangling);
	tasks->writer = writer_create(fd, &recorder.catalog);
	if (selection->engine == ENGINE_BPF)
		play_ring_records(&script);
	else
		play_hook_records(&script);
	FUZZ_CHECK(!writer_finish(tasks->writer));
	filter_free(tasks->filter);
	program_close(&recorder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *line = text_format("record %s ./program",
				 choices[fuzz_choice(data, size, 2, ARRAY_SIZE(choices))]);
	int fd = open("data", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct fuzz_command command;

	FUZZ_CHECK(fd >= 0 && !fuzz_command_parse(&command, line));
	record(&command.options.selection, fd, scanner_over(data, size));
	fuzz_command_free(&command);
	free(line);
	check_recording(fd);
	close(fd);
	fuzz_show("data", data, size);
	fuzz_empty_folder();
	return 0;
}
