#include "user/record/host/packages.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/symbols/module_open.h"

#define DPKG_LISTS "/var/lib/dpkg/info"
#define LARGEST_FILE (16 << 20)
#define LONGEST_SEARCH (2 * SECOND)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-._"

/* A container's symbolic links must not lead out of it. */
static int open_below(int root, const char *path, int flags)
{
	struct open_how how = { flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static int open_regular_below(int root, const char *path)
{
	int place = open_below(root, path, O_PATH), fd;
	char link[32];

	if (place < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", place);
	fd = file_open_regular(link);
	close(place);
	return fd;
}

/* With a newline before its first line too. NULL if it cannot be read. */
static char *read_lines(int root, const char *path)
{
	int fd = open_regular_below(root, path);
	struct stat file;
	char *text = NULL;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &file) && file.st_size <= LARGEST_FILE) {
		text = allocate_array(char, file.st_size + 2);
		*text = '\n';
		file_read_at(fd, text + 1, file.st_size, 0);
	}
	close(fd);
	return text;
}

static char *name_at(const char *text, size_t most)
{
	size_t length = strspn(text, NAME_CHARACTERS);

	return length ? text_copy_part(text, length < most ? length : most) : NULL;
}

/* Where /usr is merged, a package may list /lib for what is in /usr/lib. */
static bool lists_file(const char *list, const char *path)
{
	char *line = text_format("\n%s\n", path);
	bool is_listed = strstr(list, line);

	if (!is_listed && text_is_any(path, "/usr/lib*", "/usr/bin/*", "/usr/sbin/*")) {
		line[strlen("/usr")] = '\n';
		is_listed = strstr(list, line + strlen("/usr"));
	}
	free(line);
	return is_listed;
}

/* A list is called PACKAGE.list or PACKAGE:ARCHITECTURE.list. Returns how many files it has. */
static size_t search_list(int folder, const char *name, struct packaged_file *files, size_t count)
{
	const char *ending = strrchr(name, '.');
	char *list = ending && !strcmp(ending, ".list") ? read_lines(folder, name) : NULL;
	size_t found = 0;

	for (size_t i = 0; list && i < count; i++) {
		if (files[i].format || !lists_file(list, files[i].path))
			continue;
		files[i].package = name_at(name, ending - name);
		files[i].format = files[i].package ? PACKAGE_DEB : PACKAGE_NONE;
		found += files[i].package != NULL;
	}
	free(list);
	return found;
}

static void search_dpkg(int root, struct packaged_file *files, size_t count)
{
	int fd = open_below(root, DPKG_LISTS, O_RDONLY | O_DIRECTORY);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	uint64_t deadline = clock_now() + LONGEST_SEARCH;
	size_t left = count;

	if (!folder)
		return;
	for (struct dirent *entry; left && clock_now() < deadline && (entry = readdir(folder));)
		left -= search_list(fd, entry->d_name, files, count);
	closedir(folder);
}

/* The note is one JSON object, as systemd's "Package Metadata for Executable Files" describes. */
static void take_note(struct packaged_file *file, const Elf_Data *note)
{
	static const char key[] = "\"name\":\"";
	const char *start = memchr(note->d_buf, '{', note->d_size);
	char *json = start ? text_copy_part(start, strnlen(start, (const char *)note->d_buf +
									  note->d_size - start)) :
			     NULL;
	const char *name = json ? strstr(json, key) : NULL;
	bool is_rpm = name && strstr(json, "\"type\":\"rpm\"");

	if (is_rpm || (name && strstr(json, "\"type\":\"deb\"")))
		file->package = name_at(name + strlen(key), SIZE_MAX);
	if (file->package)
		file->format = is_rpm ? PACKAGE_RPM : PACKAGE_DEB;
	free(json);
}

static void read_note(int root, struct packaged_file *file)
{
	int fd = open_regular_below(root, file->path);
	struct module *module;
	const Elf_Data *note;
	GElf_Shdr header;

	if (fd < 0 || module_open(fd, file->path, &module))
		return;
	note = module_section_data(module, ".note.package", &header);
	if (note && note->d_buf)
		take_note(file, note);
	module_close(module);
}

/* Only rpm itself can read its database, so this just sees whether there is one. */
static bool has_rpm_database(int root)
{
	static const char *const paths[] = { "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages",
					     "/var/lib/rpm/Packages.db" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		int fd = open_below(root, paths[i], O_PATH);

		if (fd >= 0)
			return !close(fd);
	}
	return false;
}

static bool is_in_system_folder(const char *path)
{
	return text_is_any(path, "/usr/*", "/lib*", "/bin/*", "/sbin/*", "/opt/*") &&
	       !text_starts_with(path, "/usr/local/");
}

void packages_find(int root, struct packaged_file *files, size_t count)
{
	bool may_be_listed = false;

	for (size_t i = 0; i < count; i++)
		may_be_listed |= is_in_system_folder(files[i].path);
	if (may_be_listed)
		search_dpkg(root, files, count);
	for (struct packaged_file *file = files; file < files + count; file++) {
		if (!file->format)
			read_note(root, file);
		if (!file->format && is_in_system_folder(file->path) && has_rpm_database(root))
			file->format = PACKAGE_SOME_RPM;
	}
}

char *packages_distribution(int root)
{
	char *text = read_lines(root, "/etc/os-release") ?: read_lines(root, "/usr/lib/os-release");
	const char *id = file_text_field(text, "ID=");
	char *name = id ? name_at(id + (*id == '"'), SIZE_MAX) : NULL;

	free(text);
	return name;
}
