#include "user/import/importer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/text.h"

#define LONGEST_LINE (8 << 20) /* Linux allows a command line of 6 MiB */
#define BYTES_A_UNIT 8
#define MOST_GENERATIONS 4096

void importer_refuse(struct importer *importer, const char *excess)
{
	importer->refusal = importer->refusal ?: excess;
}

bool importer_spend(struct importer *importer, uint64_t bytes)
{
	importer->spent += bytes;
	if (importer->spent > CATALOG_LIMIT)
		importer_refuse(importer, limit_text(PAST_CATALOG_LIMIT));
	return !importer->refusal;
}

struct scanner old_file_map(const char *folder, const char *name)
{
	char *path = text_format("%s/%s", folder, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	void *bytes = MAP_FAILED;
	struct stat file;

	free(path);
	if (fd < 0)
		return scanner_over(NULL, 0);
	if (!fstat(fd, &file) && S_ISREG(file.st_mode))
		bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	return bytes == MAP_FAILED ? scanner_over(NULL, 0) : scanner_over(bytes, file.st_size);
}

void old_file_unmap(struct scanner whole)
{
	if (whole.at)
		munmap((void *)whole.at, scan_left(&whole));
}

char *old_line_next(struct importer *importer, struct scanner *text)
{
	size_t room = MIN(scan_left(text), LONGEST_LINE + 1);
	const uint8_t *start = text->at, *end;

	if (!room || importer->refusal)
		return NULL;
	end = memchr(start, '\n', room) ?: start + room;
	if (end - start > LONGEST_LINE) {
		importer_refuse(importer, "a line of more than 8 MiB");
		return NULL;
	}
	text->at = end + (end < text->end);
	/* A file may be read any number of times, and that must end too. */
	importer_spend(importer, (ITEM_COST + end - start) / BYTES_A_UNIT);
	return text_copy_part((const char *)start, end - start);
}

void old_lines_each(struct importer *importer, struct scanner text, old_line_taker *take,
		    void *context)
{
	for (char *line; (line = old_line_next(importer, &text)); free(line))
		take(importer, context, line);
}

bool old_file_each_line(struct importer *importer, const char *folder, const char *name,
			old_line_taker *take, void *context)
{
	struct scanner text = old_file_map(folder, name);

	old_lines_each(importer, text, take, context);
	old_file_unmap(text);
	return text.at;
}

struct session *session_of(const struct importer *importer, uint32_t process, uint64_t time,
			   uint64_t *until)
{
	struct session *found = NULL;

	*until = UINT64_MAX;
	for (int generation = 0; process && !found && generation < MOST_GENERATIONS; generation++) {
		const struct old_task *task = table_get(&importer->tasks_by_id, process);

		found = table_get(&importer->sessions_by_process, process);
		for (; found && found->time > time; found = found->earlier)
			*until = generation ? *until : found->time;
		process = task ? task->parent : 0;
		time = task && task->start < time ? task->start : time;
	}
	return found;
}

static void add_enumerators(struct enumeration *enumeration, char *list)
{
	for (uint64_t value = 0; list; value++) {
		char *number = strsep(&list, ","), *name = strsep(&number, "=");

		name += strspn(name, " \t");
		if (number)
			value = strtoll(number, NULL, 0);
		if (*name)
			vec_push(&enumeration->members,
				 { value, text_copy_part(name, strcspn(name, " \t")) });
	}
}

static int compare_enumerators(const void *a, const void *b)
{
	return compare_numbers(*(const int64_t *)b, *(const int64_t *)a);
}

void enumerations_add(struct importer *importer, const char *at)
{
	for (const char *open, *close; !importer->refusal && (at = strstr(at, "enum ")) &&
				       (open = strchr(at, '{')) && (close = strchr(open, '}'));
	     at = close) {
		const char *name = at + strlen("enum ");
		struct enumeration enumeration = { text_copy_part(name, strcspn(name, " {")) };
		char *list = text_copy_part(open + 1, close - open - 1);

		add_enumerators(&enumeration, list);
		vec_sort(&enumeration.members, compare_enumerators);
		vec_push(&importer->enumerations, enumeration);
		importer_spend(importer,
			       OBJECT_COST + (close - at) + enumeration.members.count * ITEM_COST);
		free(list);
	}
}
