#include "user/record/session/hint_properties.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/folder.h"
#include "user/base/text.h"
#include "user/plan/analysis/known_functions.h"
#include "user/record/host/packages.h"
#include "user/symbols/usdt.h"

#define MOST_WORDS 64
#define MOST_FILES 64

typedef VEC(char *) word_vec;

/* The folder that the traced processes have for /. */
struct root {
	char path[32]; /* empty for uktrace's own */
	int fd;
};

static void list_target(word_vec *words, const struct target_spec *target, uint64_t duration)
{
	if (target->cgroup || target->executable) {
		vec_push(words, text_copy(target->cgroup ? "--cgroup" : "--exe"));
		vec_push(words, text_copy(target->cgroup ?: target->executable));
	}
	vec_each(process, &target->processes) {
		vec_push(words, text_copy("-p"));
		vec_push(words, text_format("%u", *process));
	}
	if (target->no_children)
		vec_push(words, text_copy("--no-children"));
	if (duration % SECOND)
		vec_push(words, text_format("--duration=%llums", duration / MILLISECOND ?: 1));
	else if (duration)
		vec_push(words, text_format("--duration=%llus", duration / SECOND));
}

/* A reader would replace control characters, and so give another command. */
static bool is_printable(const char *word)
{
	char *copy = text_make_printable(text_copy(word));
	bool is_same = !strcmp(copy, word);

	free(copy);
	return is_same;
}

void hint_properties_add_target(struct recorder *recorder, char **command, uint64_t duration)
{
	word_vec words = { 0 };
	bool can_repeat = true;
	uid_t user;
	gid_t group;

	if (recorder->target.kind)
		list_target(&words, &recorder->binaries.selection->target, duration);
	for (; !recorder->target.kind && *command; command++)
		vec_push(&words, text_copy(*command));
	vec_each(word, &words)
		can_repeat &= is_printable(*word);
	vec_each(word, &words) {
		if (can_repeat && words.count <= MOST_WORDS)
			catalog_add_property(&recorder->catalog,
					     (struct catalog_property){ PROPERTY_TARGET_WORD,
									sudo_user(&user, &group),
									.text = *word });
		free(*word);
	}
	vec_free(&words);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* That of the first attached process which still runs, if it has another than uktrace. */
static struct root open_root(const struct recorder *recorder)
{
	struct root root = { "", -1 };
	struct stat own, other;

	for (size_t i = 0;
	     recorder->target.kind && root.fd < 0 && i < recorder->catalog.tasks.count; i++) {
		snprintf(root.path, sizeof(root.path), "/proc/%u/root",
			 recorder->catalog.tasks.items[i].process);
		root.fd = open(root.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	if (root.fd < 0)
		root.fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (stat("/", &own) || fstat(root.fd, &other) || is_same_file(&own, &other))
		*root.path = 0;
	return root;
}

/* Paths are shown from outside of a chroot, so one within it begins with the root's. */
static const char *below_root(const struct root *root, const char *path)
{
	char folder[PATH_MAX];
	ssize_t length = *root->path ? readlink(root->path, folder, sizeof(folder)) : 0;

	return length > 1 && !strncmp(path, folder, length) && path[length] == '/' ? path + length :
										     path;
}

/* It may be another container's, or have been replaced by an upgrade. */
static bool is_elsewhere(const struct recorder *recorder, const struct root *root, const char *path)
{
	char *whole = text_format("%s%s", root->path, below_root(root, path));
	bool is_known = false, is_there = false;
	struct stat file;
	bool exists = !stat(whole, &file);

	vec_each(binary, &recorder->binaries.all) {
		if (strcmp((*binary)->module->path, path) != 0)
			continue;
		is_known = true;
		is_there |= exists && is_same_file(&file, &(*binary)->identity);
	}
	free(whole);
	return is_known && !is_there;
}

static bool has_unnamed_functions(const struct selection *selection, const struct binary *binary)
{
	if (!binary->plan ||
	    !selection_wants_functions(selection, binary->module->name, binary->is_program))
		return false;
	vec_each(function, &binary->module->functions)
		if (function->flags & FUNCTION_UNNAMED)
			return true;
	return false;
}

static bool has_unnamed_samples(const struct catalog *catalog, const char *path)
{
	const char *name = text_file_name(path);
	size_t length = strlen(name);

	vec_each(text, &catalog->texts)
		if (!strncmp(*text, name, length) && text_starts_with(*text + length, "+0x"))
			return true;
	return false;
}

static void add_once(word_vec *paths, const char *path)
{
	vec_each(known, paths)
		if (!strcmp(*known, path))
			return;
	if (*path == '/' && paths->count < MOST_FILES)
		vec_push(paths, text_copy(path));
}

static word_vec list_unnamed_files(const struct recorder *recorder)
{
	word_vec paths = { 0 };

	vec_each(binary, &recorder->binaries.all)
		if (has_unnamed_functions(recorder->binaries.selection, *binary))
			add_once(&paths, (*binary)->module->path);
	vec_each(property, &recorder->catalog.properties)
		if (property->kind == PROPERTY_SAMPLE_SEGMENT &&
		    has_unnamed_samples(&recorder->catalog, property->text))
			add_once(&paths, property->text);
	return paths;
}

static void add_package(struct catalog *catalog, const char *path, struct packaged_file *file)
{
	uint32_t name = catalog_add_text(catalog, file->package ?: file->path) + 1;

	catalog_add_property(
		catalog, (struct catalog_property){ PROPERTY_PACKAGE, file->format, name, path });
}

static void add_packages(struct recorder *recorder, const struct root *root)
{
	word_vec paths = list_unnamed_files(recorder);
	char *distribution = paths.count ? packages_distribution(root->fd) : NULL;
	struct packaged_file files[MOST_FILES] = { 0 };

	for (size_t i = 0; i < paths.count; i++)
		files[i].path = below_root(root, paths.items[i]);
	packages_find(root->fd, files, paths.count);
	for (size_t i = 0; i < paths.count; i++) {
		if (files[i].format && !is_elsewhere(recorder, root, paths.items[i]))
			add_package(&recorder->catalog, paths.items[i], &files[i]);
		free(files[i].package);
		free(paths.items[i]);
	}
	if (paths.count)
		catalog_add_property(&recorder->catalog,
				     (struct catalog_property){ PROPERTY_DISTRIBUTION,
								*root->path != 0,
								.text = distribution });
	free(distribution);
	vec_free(&paths);
}

/* Counts the names of its first provider. A static program also has those of its runtime. */
static void add_usdt_probes(struct catalog *catalog, const struct root *root,
			    const struct module *program)
{
	struct catalog_property probes = { PROPERTY_USDT_PROBES };
	struct text_set names = { 0 };
	const char *provider = NULL;
	char *path;

	vec_each(site, &program->usdt_sites) {
		if (!provider && !text_is_any(site->provider, "libc", "libgcc", "libpthread",
					      "libstdcxx", "rtld"))
			provider = site->provider;
		if (provider && !strcmp(provider, site->provider))
			probes.number +=
				text_set_add(&names, site->name, probes.number) == probes.number;
	}
	text_set_free(&names);
	if (!provider)
		return;
	probes.end = catalog_add_text(catalog, provider) + 1;
	probes.text = path = text_format("%s%s", root->path, below_root(root, program->path));
	catalog_add_property(catalog, probes);
	free(path);
}

/* Takes the imports that the library defines out of the table, which is by their names' hashes. */
static void add_calls_into(struct catalog *catalog, struct table *imports,
			   const struct module *library)
{
	module_each_symbol(symbol, library, SHT_DYNSYM) {
		const char *name = module_symbol_name(library, &symbol);
		uintptr_t function =
			symbol.entry.st_shndx == SHN_UNDEF ?
				0 :
				(uintptr_t)table_remove(imports, text_hash(name, strlen(name)));

		if (function)
			vec_push(&catalog->details, { function - 1, DETAIL_LIBRARY_FILE,
						      catalog_add_text(catalog, library->path) });
	}
}

static bool is_untraced_library(const struct selection *selection, const struct binary *binary)
{
	const char *name = binary->module->name;

	return !binary->is_program && !library_is_system(name) &&
	       !selection_picks_in(selection, name, false);
}

static void add_library_files(struct recorder *recorder, const struct binary *program)
{
	const struct module *module = program->module;
	struct table imports = { 0 };

	for (uintptr_t i = module->own_count; i < module->functions.count; i++) {
		const char *name = module->functions.items[i].name;

		table_put(&imports, text_hash(name, strlen(name)),
			  (void *)(program->first_function + i + 1));
	}
	vec_each(binary, &recorder->binaries.all)
		if (imports.count && is_untraced_library(recorder->binaries.selection, *binary))
			add_calls_into(&recorder->catalog, &imports, (*binary)->module);
	table_clear(&imports, NULL);
}

void hint_properties_add_files(struct recorder *recorder)
{
	const struct selection *selection = recorder->binaries.selection;
	const struct binary *program = recorder->program;
	struct root root = open_root(recorder);

	add_packages(recorder, &root);
	if (program && !selection->events.probes.count && !selection->python)
		add_usdt_probes(&recorder->catalog, &root, program->module);
	if (program && program->plan && !selection->filter->no_library_calls)
		add_library_files(recorder, program);
	if (root.fd >= 0)
		close(root.fd);
}
