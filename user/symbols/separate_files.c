#include "user/symbols/separate_files.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "user/base/cache.h"
#include "user/base/file.h"
#include "user/base/folder.h"
#include "user/base/text.h"

#define CACHE_VARIABLE "DEBUGINFOD_CACHE_PATH="

/* What libdwfl asks for, and how the right file is known. */
struct search {
	Dwfl_Module *module;
	const char *link;
	GElf_Word checksum;
	const unsigned char *build_id;
	ssize_t build_id_size;
	struct stat program;
	char **found;
};

static bool has_checksum(int fd, GElf_Word wanted)
{
	uint8_t block[1 << 16];
	uLong checksum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		checksum = crc32(checksum, block, size);
	return checksum == wanted;
}

static bool has_build_id(int fd, const struct search *search)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	bool has = elf && dwelf_elf_gnu_build_id(elf, &id) == search->build_id_size &&
		   !memcmp(id, search->build_id, search->build_id_size);

	elf_end(elf);
	return has;
}

/* Symbols decide where probes go, so only the program's owner and trusted users may supply them. */
static bool is_wanted(int fd, const struct search *search)
{
	struct stat file;

	if (fstat(fd, &file) ||
	    (file.st_uid != search->program.st_uid && !user_is_trusted(file.st_uid)) ||
	    (file.st_dev == search->program.st_dev && file.st_ino == search->program.st_ino))
		return false;
	return search->build_id_size > 0 ? has_build_id(fd, search) :
					   search->link && has_checksum(fd, search->checksum);
}

/* Takes the path over. */
static int try_path(const struct search *search, char *path)
{
	int fd = file_open_regular(path);

	if (fd >= 0 && is_wanted(fd, search)) {
		free(*search->found);
		*search->found = path;
		return fd;
	}
	if (fd >= 0)
		close(fd);
	free(path);
	return -1;
}

static int try_beside(const struct search *search, const char *path)
{
	const char *name = text_file_name(path), *link = search->link ?: name;
	const char *ending = search->link ? "" : ".debug";
	int length = (int)(name - path);
	int fd = try_path(search, text_format("%.*s%s%s", length, path, link, ending));

	if (fd < 0)
		fd = try_path(search, text_format("%.*s.debug/%s%s", length, path, link, ending));
	if (fd < 0 && !search->link)
		fd = try_path(search, text_format("%.*s.debug/%s", length, path, name));
	return fd;
}

/* Where a name leads that the file with the module's DWARF gives, perhaps below `folder`. */
static char *path_from_dwarf(Dwfl_Module *module, const char *folder, const char *name)
{
	const char *program = NULL, *separate = NULL;
	char *real, *path;

	if (*name == '/')
		return text_copy(name);
	if (*folder == '/')
		return text_format("%s/%s", folder, name);
	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &program, &separate);
	real = realpath(separate ?: program, NULL) ?: text_copy(separate ?: program);
	path = text_format("%.*s./%s/%s", (int)(text_file_name(real) - real), real, folder, name);
	free(real);
	return path;
}

static bool leads_to_special_file(Dwfl_Module *module, const char *folder, const char *name)
{
	char *path = path_from_dwarf(module, folder, name);
	struct stat file;
	bool is_special = !stat(path, &file) && !S_ISREG(file.st_mode);

	free(path);
	return is_special;
}

/* If it gets no file from us, libdw opens the name itself. So it gets one that does no harm. */
static int try_supplement(struct search *search, const char *name)
{
	const char *program, *separate = NULL, *link;
	Dwarf_Addr bias;

	search->build_id_size =
		dwelf_dwarf_gnu_debugaltlink(dwfl_module_getdwarf(search->module, &bias), &link,
					     (const void **)&search->build_id);
	if (!leads_to_special_file(search->module, "", name))
		return try_path(search, path_from_dwarf(search->module, "", name));
	dwfl_module_info(search->module, NULL, NULL, NULL, NULL, NULL, &program, &separate);
	return file_open_regular(separate ?: program);
}

/* Under sudo, debuginfod's cache may be one that the user's programs can fill. */
static bool trusts_download_cache(void)
{
	const char *own = getenv("DEBUGINFOD_CACHE_PATH"), *base = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");

	if (geteuid() || !getenv("DEBUGINFOD_URLS"))
		return true;
	if (own)
		return cache_is_safe(own);
	return (!base || cache_is_safe(base)) && home && cache_is_safe(home);
}

/* The traced program must get the environment as it was, so that is not changed. */
static char **environment_for_downloads(void)
{
	static VEC(char *) variables;
	char *cache;

	if (variables.count || trusts_download_cache())
		return variables.items ?: environ;
	cache = cache_path();
	if (cache)
		vec_push(&variables, text_format(CACHE_VARIABLE "%s/debuginfod", cache));
	for (char **each = environ; *each; each++)
		if (!text_starts_with(*each, cache ? CACHE_VARIABLE : "DEBUGINFOD_URLS="))
			vec_push(&variables, *each);
	vec_push(&variables, NULL);
	free(cache);
	return variables.items;
}

/* This looks only below /usr/lib/debug, and then asks debuginfod. */
static int try_system(const struct search *search, void **user, const char *path)
{
	char **own = environ;
	int fd;

	environ = environment_for_downloads();
	fd = dwfl_standard_find_debuginfo(search->module, user, "", 0,
					  strstr(path, "/../") ? text_file_name(path) : path,
					  search->link, search->checksum, search->found);
	environ = own;
	return fd;
}

static int find(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
		const char *path, const char *link, GElf_Word checksum, char **found)
{
	struct search search = { module, link ? text_file_name(link) : NULL, checksum,
				 .found = found };
	int fd = dwfl_build_id_find_debuginfo(module, user, name, base, NULL, NULL, 0, found);
	char *real;
	Dwarf_Addr bias, place;

	if (fd >= 0 || !path || fstat(((const struct module *)*user)->fd, &search.program))
		return fd;
	real = realpath(path, NULL) ?: text_copy(path);
	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	if (bias != (Dwarf_Addr)-1 && link) { /* the DWARF is there, and names a file of dwz's */
		fd = try_supplement(&search, link);
	} else {
		search.build_id_size = dwfl_module_build_id(module, &search.build_id, &place);
		fd = try_beside(&search, path);
		fd = fd < 0 ? try_beside(&search, real) : fd;
	}
	fd = fd < 0 ? try_system(&search, user, real) : fd;
	free(real);
	return fd;
}

Dwfl *separate_files_begin(const struct module *module, Dwfl_Module **found)
{
	static char *folders = "/usr/lib/debug";
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find,
						  .section_address = dwfl_offline_section_address,
						  .debuginfo_path = &folders };
	Dwfl *session = dwfl_begin(&callbacks);
	int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 3);
	void **user;

	*found = dwfl_report_elf(session, module->name, module->path, fd, 0, true);
	if (*found) {
		dwfl_module_info(*found, &user, NULL, NULL, NULL, NULL, NULL, NULL);
		*user = (void *)module;
	} else {
		close(fd);
	}
	dwfl_report_end(session, NULL, NULL);
	return session;
}

static const char *split_name_of(Dwarf_Die *skeleton)
{
	return debug_text(skeleton, DW_AT_dwo_name) ?: debug_text(skeleton, DW_AT_GNU_dwo_name);
}

char *separate_files_split_path(Dwfl_Module *module, Dwarf_Die *skeleton)
{
	const char *name = split_name_of(skeleton);

	return name ? path_from_dwarf(module, debug_text(skeleton, DW_AT_comp_dir) ?: "", name) :
		      NULL;
}

static char *package_path(const char *file)
{
	char *real = realpath(file, NULL), *path = text_format("%s.dwp", real ?: file);

	free(real);
	return path;
}

bool separate_files_may_split(Dwfl_Module *module, Dwarf_Die *skeleton)
{
	const char *name = split_name_of(skeleton), *program, *separate = NULL;
	char *package;
	bool may;

	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &program, &separate);
	package = package_path(separate ?: program); /* newer releases try that too */
	may = name && !leads_to_special_file(module, "", name) &&
	      !leads_to_special_file(module, debug_text(skeleton, DW_AT_comp_dir) ?: "", name) &&
	      !leads_to_special_file(module, "", package);
	free(package);
	return may;
}

int separate_files_open_package(Dwfl_Module *module)
{
	const char *files[2] = { NULL };
	int fd = -1;

	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &files[0], &files[1]);
	for (size_t i = 0; i < ARRAY_SIZE(files) && files[i] && fd < 0; i++) {
		char *path = package_path(files[i]);

		fd = file_open_regular(path);
		free(path);
	}
	return fd;
}
