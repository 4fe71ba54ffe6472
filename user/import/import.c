#include "user/import/import.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/progress.h"
#include "user/base/text.h"
#include "user/import/facts.h"
#include "user/import/kernel_files.h"
#include "user/import/records.h"
#include "user/import/symbols.h"
#include "user/import/tasks.h"
#include "user/store/writer.h"

#define LONGEST_NAME 15

/* The name that the kernel gave it at its exec, or else its parent's, or else its program's. */
static uint32_t first_name(struct importer *importer, const struct old_task *task)
{
	const struct old_task *parent = table_get(&importer->tasks_by_id, task->parent);
	const struct perf_record *rename = NULL;
	const struct session *session;
	uint64_t until;
	uint32_t text;
	char *name;

	if (task->events.count && task->events.items[0].is_exec)
		return task->events.items[0].name;
	for (size_t i = 0;
	     parent && i < parent->events.count && parent->events.items[i].time <= task->start; i++)
		if (parent->events.items[i].kind == EVENT_TASK_NAME)
			rename = &parent->events.items[i];
	if (rename)
		return rename->name;
	session = session_of(importer, task->process, task->start, &until);
	name = text_format("%.*s", LONGEST_NAME, session ? text_file_name(session->program) : "");
	text = catalog_add_text(&importer->catalog, name);
	free(name);
	return text;
}

static uint64_t bytes_of_records(const struct importer *importer)
{
	uint64_t bytes = 0;

	vec_each(task, &importer->tasks) {
		struct scanner whole = records_map(importer, *task);

		bytes += scan_left(&whole);
		old_file_unmap(whole);
	}
	return bytes;
}

static int convert(struct importer *importer, int fd)
{
	struct catalog *catalog = &importer->catalog;
	struct writer *writer = writer_create(fd, catalog);

	vec_each(item, &importer->tasks) {
		struct old_task *task = *item;
		struct task_writer *events;

		if (importer->refusal)
			break;
		vec_push(&catalog->tasks, { task->start, task->id, task->process, task->parent,
					    first_name(importer, task) });
		events = writer_begin_task(writer, catalog->tasks.count - 1);
		records_convert(importer, task, task_writer_sink(events));
		task_writer_end(events);
	}
	symbols_finish(importer);
	return writer_finish(writer);
}

static void free_symbols(struct importer *importer)
{
	vec_each(module, &importer->modules) {
		vec_each(symbol, &(*module)->symbols)
			free(symbol->name);
		vec_free(&(*module)->symbols);
		free((*module)->path);
		free((*module)->build_id);
		free(*module);
	}
	vec_each(session, &importer->sessions) {
		vec_free(&(*session)->mappings);
		table_clear(&(*session)->functions, NULL);
		free((*session)->program);
		free(*session);
	}
	vec_free(&importer->modules);
	vec_free(&importer->sessions);
	text_set_free(&importer->module_paths);
	table_clear(&importer->sessions_by_id, NULL);
	table_clear(&importer->sessions_by_process, NULL);
	table_clear(&importer->no_session.functions, NULL);
	table_clear(&importer->probe_names, NULL);
}

static void free_types(struct importer *importer)
{
	for (int side = 0; side < 2; side++) {
		vec_each(function, &importer->functions) {
			free(function->known[side]);
			vec_free(&function->layouts[side]);
		}
		argument_spec_free(&importer->asked[side]);
		argument_spec_free(&importer->builtin[side]);
	}
	vec_each(enumeration, &importer->enumerations) {
		vec_each(member, &enumeration->members)
			free(member->name);
		vec_free(&enumeration->members);
		free(enumeration->name);
	}
	argument_spec_free(&importer->otherwise);
	vec_free(&importer->functions);
	vec_free(&importer->enumerations);
	value_builder_free(&importer->values);
}

static void free_tasks(struct importer *importer)
{
	vec_each(task, &importer->tasks) {
		vec_free(&(*task)->events);
		free(*task);
	}
	vec_each(point, &importer->forks)
		vec_free(&point->frames);
	vec_free(&importer->tasks);
	vec_free(&importer->forks);
	table_clear(&importer->tasks_by_id, NULL);
}

int import_uftrace(const char *folder, const char *symbol_folder)
{
	struct importer importer = { folder, symbol_folder };
	int fd, status;

	if (symbol_folder && access(symbol_folder, R_OK | X_OK))
		return fail_errno("cannot read symbols from %s", symbol_folder);
	fd = memfd_create("uktrace.data", MFD_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot convert %s", folder);
	status = facts_read(&importer);
	if (!status)
		tasks_read(&importer);
	if (!status && !importer.refusal && importer.has_kernel_files)
		kernel_files_read(&importer);
	if (!status && !importer.refusal) {
		progress_begin("converting", folder, bytes_of_records(&importer));
		status = convert(&importer, fd);
		progress_end();
	}
	if (importer.refusal)
		status = fail(EFBIG,
			      "%s has %s, which is past uktrace's limit; read it with uftrace",
			      folder, importer.refusal);
	kernel_files_free(&importer);
	free_symbols(&importer);
	free_types(&importer);
	free_tasks(&importer);
	catalog_free(&importer.catalog);
	if (status)
		close(fd);
	return status ?: fd;
}
