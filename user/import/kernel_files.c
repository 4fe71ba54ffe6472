#include "user/import/kernel_files.h"

#include <dirent.h>
#include <fnmatch.h>

#include "user/base/error.h"
#include "user/base/text.h"

#define FILE_MARK "TRACEFS: "
#define EVENTS_FOLDER "events/"
#define SMALLEST_PAGE 4096
#define LARGEST_PAGE (1 << 20)

struct kernel_reading {
	struct ftrace_decoder *decoder;
	uint64_t page_size;
};

/* `line` is "PATH: LENGTH", and that many bytes follow it. */
static void take_file(struct importer *importer, struct kernel_reading *reading, char *line,
		      struct scanner *header)
{
	const char *length = strrchr(line, ':') ?: ":", *system = strstr(line, EVENTS_FOLDER);
	struct scanner file = scan_part(header, strtoull(length + 1, NULL, 10));
	char *name, *format;

	if (!system || !strstr(system, "/format:") || !scan_left(&file) ||
	    !importer_spend(importer, 2 * scan_left(&file)))
		return;
	system += strlen(EVENTS_FOLDER);
	name = text_copy_part(system, strcspn(system, "/"));
	format = text_copy_part((const char *)file.at, scan_left(&file));
	if (ftrace_decoder_learn(reading->decoder, format))
		tracepoints_learn(&importer->tracepoints, name, format);
	free(format);
	free(name);
}

static void read_header(struct importer *importer, struct kernel_reading *reading)
{
	struct scanner whole = old_file_map(importer->folder, "kernel_header"), header = whole;

	for (char *line; (line = old_line_next(importer, &header));) {
		if (text_starts_with(line, "PAGE_SIZE: "))
			reading->page_size = strtoull(strchr(line, ' '), NULL, 10);
		else if (text_starts_with(line, FILE_MARK))
			take_file(importer, reading, line + strlen(FILE_MARK), &header);
		free(line);
	}
	old_file_unmap(whole);
}

static void hand_out(struct importer *importer, ftrace_event_vec *events)
{
	vec_each(event, events) {
		struct old_task *task = table_get(&importer->tasks_by_id, event->task);

		if (task && event->kind == FTRACE_OTHER)
			event->value =
				tracepoints_add(&importer->tracepoints,
						scanner_over((void *)event->value, event->depth));
		if (task)
			vec_push(&task->ftrace_events, *event);
	}
	events->count = 0;
}

static void read_pages(struct importer *importer, struct kernel_reading *reading, const char *name)
{
	struct scanner whole = old_file_map(importer->folder, name), file = whole;
	struct ftrace_position position = { 0 };
	ftrace_event_vec events = { 0 };
	bool is_whole = true;

	while (scan_left(&file)) {
		size_t size = scan_left(&file) < reading->page_size ? scan_left(&file) :
								      reading->page_size;

		if (!ftrace_decode(reading->decoder, scan_part(&file, size).at, size, &position,
				   &events)) {
			vec_push(&events, { position.time, 0, position.task, .kind = FTRACE_LOST });
			is_whole = false;
		}
		hand_out(importer, &events);
	}
	if (!is_whole)
		notice("%s/%s is damaged, so kernel frames are missing", importer->folder, name);
	vec_free(&events);
	old_file_unmap(whole);
}

/* Each line is an address, a letter and a name, and for a module's symbol a tab and its name. */
static void take_symbol_line(struct importer *importer, void *context __attribute__((unused)),
			     char *line)
{
	char *rest;
	struct old_symbol symbol = { strtoull(line, &rest, 16), .function = NO_NUMBER };

	if (!symbol.address || strlen(rest) < 4 || !strchr("TtWw", rest[1]) ||
	    text_starts_with(rest + 3, "__pfx_"))
		return;
	symbol.name = text_copy_part(rest + 3, strcspn(rest + 3, "\t"));
	vec_push(&importer->kernel_symbols, symbol);
	importer_spend(importer, ITEM_COST + strlen(symbol.name));
}

void kernel_files_read(struct importer *importer)
{
	struct kernel_reading reading = { ftrace_decoder_create() };
	DIR *folder = opendir(importer->folder);

	read_header(importer, &reading);
	if (reading.page_size > LARGEST_PAGE)
		reading.page_size = 0;
	if (reading.page_size < SMALLEST_PAGE && !importer->refusal)
		notice("%s has no readable kernel_header, so its kernel frames are left out",
		       importer->folder);
	for (const struct dirent *entry;
	     folder && reading.page_size >= SMALLEST_PAGE && (entry = readdir(folder));)
		if (!fnmatch("kernel-cpu*.dat", entry->d_name, 0))
			read_pages(importer, &reading, entry->d_name);
	if (folder)
		closedir(folder);
	ftrace_decoder_free(reading.decoder);
	if (!tracepoints_describe(&importer->tracepoints))
		notice("%s/kernel_header has a format that cannot be followed, so some events show as ?",
		       importer->folder);
	vec_each(task, &importer->tasks)
		ftrace_events_sort(&(*task)->ftrace_events);
	old_file_each_line(importer, importer->folder, "kallsyms", take_symbol_line, NULL);
	vec_sort_by_key(&importer->kernel_symbols);
}

uint32_t kernel_function(struct importer *importer, uint64_t address)
{
	uint32_t known = (uintptr_t)table_get(&importer->kernel_functions, address);
	const struct old_symbol *symbol;
	char *name;

	if (known)
		return known - 1;
	symbol = vec_floor(&importer->kernel_symbols, address);
	name = symbol ? text_copy(symbol->name) :
			text_format("<%llx>", (unsigned long long)address);
	vec_push(&importer->functions, { 0 });
	importer_spend(importer, FUNCTION_COST + strlen(name));
	catalog_add_function_to(&importer->catalog, KERNEL_MODULE, name)->in_kernel = true;
	vec_last(&importer->catalog.functions)->address = address;
	known = importer->catalog.functions.count;
	table_put(&importer->kernel_functions, address, (void *)(uintptr_t)known);
	free(name);
	return known - 1;
}

void kernel_files_free(struct importer *importer)
{
	vec_each(task, &importer->tasks)
		vec_free(&(*task)->ftrace_events);
	tracepoints_free(&importer->tracepoints);
	vec_each(symbol, &importer->kernel_symbols)
		free(symbol->name);
	vec_free(&importer->kernel_symbols);
	table_clear(&importer->kernel_functions, NULL);
}
