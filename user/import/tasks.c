#include "user/import/tasks.h"

#include <dirent.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include "user/base/text.h"
#include "user/import/symbols.h"
#include "user/spec/amounts.h"

#define PERF_HEADER_SIZE 8
#define PERF_TRAILER_SIZE 16

#define MOST_TASKS (1 << 20) /* each has a file */

static const char *field(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : "";
}

static char *quoted_field(const char *line, const char *key)
{
	const char *start = field(line, key);

	return text_copy_part(start, (strrchr(start, '"') ?: start) - start);
}

static void add_task(struct importer *importer, uint64_t time, uint32_t id, uint32_t process,
		     uint32_t parent)
{
	struct old_task *task = table_get(&importer->tasks_by_id, id);

	if (!task) {
		task = duplicate(&(struct old_task){ time, id, process }, sizeof(*task));
		vec_push(&importer->tasks, task);
		table_put(&importer->tasks_by_id, id, task);
		importer_spend(importer, OBJECT_COST);
	}
	if (importer->tasks.count > MOST_TASKS)
		importer_refuse(importer, "more than 1048576 tasks");
	task->parent = task->parent ?: parent;
}

static void add_session(struct importer *importer, const char *line, uint64_t time,
			uint32_t process, uint64_t id)
{
	struct session *session = allocate(struct session);

	*session = (struct session){ time, id, process, quoted_field(line, " exename=\"") };
	vec_push(&importer->sessions, session);
	table_put(&importer->sessions_by_id, id, session);
	importer_spend(importer, OBJECT_COST + 2 * strlen(session->program));
	vec_push(&importer->catalog.images,
		 { time, id, process, catalog_add_text(&importer->catalog, session->program) });
	session_read_map(importer, session);
}

static void add_library(struct importer *importer, const char *line, uint64_t time, uint64_t id)
{
	char *path = quoted_field(line, " libname=\"");
	struct session *session = table_get(&importer->sessions_by_id, id);

	if (session)
		session_add_library(importer, session, time,
				    strtoull(field(line, " base="), NULL, 16), path);
	free(path);
}

static void take_task_line(struct importer *importer, void *context __attribute__((unused)),
			   char *line)
{
	uint32_t id = strtoul(field(line, " tid="), NULL, 10),
		 process = strtoul(field(line, " pid="), NULL, 10);
	uint64_t time = 0, session = strtoull(field(line, " sid="), NULL, 16);

	parse_timestamp(field(line, " timestamp="), &time);
	if (text_starts_with(line, "SESS"))
		add_session(importer, line, time, process, session);
	else if (text_starts_with(line, "TASK"))
		add_task(importer, time, id, process, id == process ? 0 : process);
	else if (text_starts_with(line, "FORK"))
		add_task(importer, time, process, process,
			 strtoul(field(line, " ppid="), NULL, 10));
	else if (text_starts_with(line, "DLOP"))
		add_library(importer, line, time, session);
}

static void take_probe_line(struct importer *importer, void *context __attribute__((unused)),
			    char *line)
{
	char *name;
	uint64_t id = strtoull(field(line, "EVENT: "), &name, 10);

	if (id && *name && importer_spend(importer, OBJECT_COST + strlen(name)))
		table_put(&importer->probe_names, id,
			  (void *)(1 + (uintptr_t)catalog_add_text(&importer->catalog, name + 1)));
}

/* A task's creation is kept as a switch in, which shows nothing but marks the time. */
static void take_perf_record(struct importer *importer, uint32_t type, uint32_t misc,
			     struct scanner body, struct scanner trailer)
{
	uint32_t id = scan_fixed(&trailer, 8) >> 32;
	struct perf_record event = { scan_fixed(&trailer, 8), EVENT_SWITCH_IN };
	struct old_task *task;

	scan_fixed(&body, 8);
	if (type == PERF_RECORD_SWITCH && misc & PERF_RECORD_MISC_SWITCH_OUT) {
		event.kind = EVENT_SWITCH_OUT;
		event.manner = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED :
									    SWITCH_WAITING;
	} else if (type == PERF_RECORD_COMM) {
		event.kind = EVENT_TASK_NAME;
		event.is_exec = misc & PERF_RECORD_MISC_COMM_EXEC;
		event.name = catalog_add_text(&importer->catalog, scan_text(&body));
	} else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
		event.kind = type == PERF_RECORD_EXIT ? EVENT_TASK_EXIT : EVENT_SWITCH_IN;
		id = scan_fixed(&body, 8);
		event.time = scan_fixed(&body, 8);
	} else if (type != PERF_RECORD_SWITCH) {
		return;
	}
	task = table_get(&importer->tasks_by_id, id);
	if (task)
		vec_push(&task->events, event);
}

static void read_perf_file(struct importer *importer, const char *name)
{
	struct scanner whole = old_file_map(importer->folder, name), file = whole;

	while (scan_left(&file) && !importer->refusal) {
		uint32_t type = scan_fixed(&file, 4), misc = scan_fixed(&file, 2),
			 size = scan_fixed(&file, 2);
		struct scanner record = scan_part(&file, (uint64_t)size - PERF_HEADER_SIZE);
		struct scanner body = scan_part(&record, scan_left(&record) - PERF_TRAILER_SIZE);

		if (!record.overrun)
			take_perf_record(importer, type, misc, body, record);
	}
	old_file_unmap(whole);
}

static void read_perf_files(struct importer *importer)
{
	DIR *folder = opendir(importer->folder);

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (!fnmatch("perf-cpu*.dat", entry->d_name, 0))
			read_perf_file(importer, entry->d_name);
	if (folder)
		closedir(folder);
}

/* For pointers to objects that begin with a time. */
static int compare_times(const void *a, const void *b)
{
	return compare_keys(*(const void *const *)a, *(const void *const *)b);
}

void tasks_read(struct importer *importer)
{
	old_file_each_line(importer, importer->folder, "task.txt", take_task_line, NULL);
	old_file_each_line(importer, importer->folder, "events.txt", take_probe_line, NULL);
	read_perf_files(importer);
	vec_each(item, &importer->tasks) {
		struct old_task *task = *item;

		vec_sort_by_key(&task->events);
		if (task->events.count && task->events.items[0].time < task->start)
			task->start = task->events.items[0].time;
	}
	vec_sort(&importer->tasks, compare_times);
	vec_sort(&importer->sessions, compare_times);
	vec_each(session, &importer->sessions) {
		(*session)->earlier =
			table_get(&importer->sessions_by_process, (*session)->process);
		table_put(&importer->sessions_by_process, (*session)->process, *session);
	}
}
