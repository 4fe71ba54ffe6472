#include "user/model/lookup/details.h"

#include <sys/stat.h>

#include "user/base/file.h"
#include "user/base/table.h"
#include "user/base/text.h"
#include "user/symbols/dwarf/definitions.h"
#include "user/symbols/dwarf/source_lines.h"
#include "user/symbols/module_open.h"
#include "user/symbols/providers.h"

struct details {
	const struct catalog *catalog;
	struct catalog texts; /* used only as a set of strings */
	VEC(struct detail) known[DETAIL_KINDS]; /* by function */
	size_t adopted; /* how many of the catalog's details, which may grow, are in `known` */
	struct table settled; /* by module and kind: the file need not be read (again) */
};

/* One module's file being read. */
struct lookup {
	struct details *details;
	const struct catalog_module *module;
};

static void set_detail(struct details *details, uint32_t function, enum detail_kind kind,
		       const char *text, uint32_t number)
{
	char *printable = text_make_printable(text_copy(text));
	uint32_t kept = catalog_add_text(&details->texts, printable);

	while (details->known[kind].count <= function)
		vec_push(&details->known[kind], { NULL });
	details->known[kind].items[function] =
		(struct detail){ details->texts.texts.items[kept], number };
	free(printable);
}

static uint64_t key_of(const struct details *details, uint32_t function, enum detail_kind kind)
{
	return (uint64_t)details->catalog->functions.items[function].module * DETAIL_KINDS + kind;
}

static void adopt_stored(struct details *details)
{
	const struct catalog *catalog = details->catalog;

	while (details->adopted < catalog->details.count) {
		const struct catalog_detail *detail = &catalog->details.items[details->adopted++];

		if (detail->kind >= DETAIL_KINDS)
			continue;
		set_detail(details, detail->function, detail->kind,
			   catalog->texts.items[detail->text], detail->number);
		table_put(&details->settled, key_of(details, detail->function, detail->kind),
			  details);
	}
}

struct details *details_create(const struct catalog *catalog)
{
	struct details *details = allocate(struct details);

	details->catalog = catalog;
	return details;
}

void details_free(struct details *details)
{
	for (size_t kind = 0; kind < DETAIL_KINDS; kind++)
		vec_free(&details->known[kind]);
	table_clear(&details->settled, NULL);
	catalog_free(&details->texts);
	free(details);
}

static struct detail known_detail(const struct details *details, uint32_t function,
				  enum detail_kind kind)
{
	return function < details->known[kind].count ? details->known[kind].items[function] :
						       (struct detail){ NULL };
}

static void read_sources(struct lookup *lookup, const struct module *file)
{
	struct definitions *definitions = definitions_open(file);
	struct details *details = lookup->details;

	for (uint32_t i = 0; i < lookup->module->function_count; i++) {
		uint32_t number = lookup->module->first_function + i, line;
		const struct catalog_function *function =
			&details->catalog->functions.items[number];
		struct definition_query query = {
			function->address, function->symbol,
			known_detail(details, number, DETAIL_ALIASES).text
		};
		const char *source = function->library_call ?
					     NULL :
					     definitions_source(definitions, query, &line);

		if (source)
			set_detail(details, number, DETAIL_SOURCE, source, line);
	}
	definitions_close(definitions);
}

static void take_provider(void *context, const char *symbol, const char *library)
{
	struct lookup *lookup = context;

	for (uint32_t i = 0; i < lookup->module->function_count; i++) {
		uint32_t number = lookup->module->first_function + i;
		const struct catalog_function *function =
			&lookup->details->catalog->functions.items[number];

		if (function->library_call && !strcmp(function->symbol, symbol))
			set_detail(lookup->details, number, DETAIL_LIBRARY, library, 0);
	}
}

/* Opens the module's file. NULL if it is gone, or its build id has changed. */
static struct module *open_file(const struct catalog_module *module)
{
	int fd = *module->build_id ? file_open_regular(module->path) : -1;
	struct module *file;

	if (fd < 0 || module_open(fd, module->path, &file))
		return NULL;
	if (!strcmp(file->build_id, module->build_id))
		return file;
	module_close(file);
	return NULL;
}

static void read_file(struct details *details, const struct catalog_module *module,
		      enum detail_kind kind)
{
	struct lookup lookup = { details, module };
	struct module *file = open_file(module);

	if (!file)
		return;
	if (kind == DETAIL_SOURCE)
		read_sources(&lookup, file);
	else
		providers_visit(file, take_provider, &lookup);
	module_close(file);
}

struct detail details_find(struct details *details, uint32_t function, enum detail_kind kind)
{
	const struct catalog *catalog = details->catalog;
	uint64_t key = key_of(details, function, kind);

	adopt_stored(details);
	if ((kind == DETAIL_SOURCE || kind == DETAIL_LIBRARY) &&
	    !table_get(&details->settled, key)) {
		table_put(&details->settled, key, details);
		read_file(details,
			  &catalog->modules.items[catalog->functions.items[function].module], kind);
	}
	return known_detail(details, function, kind);
}

struct subject details_subject(struct details *details, uint32_t number, const char *shown,
			       enum demangling demangling)
{
	const struct catalog *catalog = details->catalog;
	const struct catalog_function *function = &catalog->functions.items[number];

	return (struct subject){ shown,
				 function->symbol,
				 text_file_name(catalog->modules.items[function->module].path),
				 function->library_call,
				 function->in_kernel,
				 details_find(details, number, DETAIL_ALIASES).text,
				 demangler_for(demangling) };
}

/* Returns the path if it names a regular file; otherwise frees it and returns NULL. */
static char *if_regular(char *path)
{
	struct stat file;

	if (!stat(path, &file) && S_ISREG(file.st_mode))
		return path;
	free(path);
	return NULL;
}

static char *find_where_compiled(const struct catalog_module *module, uint64_t address,
				 const char *name)
{
	struct module *file = open_file(module);
	struct source_lines *lines;
	const char *folder;
	char *path;

	if (!file)
		return NULL;
	lines = source_lines_open(file);
	folder = source_lines_folder(lines, address);
	path = folder && *folder == '/' ? if_regular(text_format("%s/%s", folder, name)) : NULL;
	source_lines_close(lines);
	module_close(file);
	return path;
}

char *details_source_path(struct details *details, uint32_t number)
{
	const struct catalog_function *function = &details->catalog->functions.items[number];
	const struct catalog_module *module = &details->catalog->modules.items[function->module];
	const char *name = details_find(details, number, DETAIL_SOURCE).text;
	char *path;

	if (!name || *name == '/')
		return name ? if_regular(text_copy(name)) : NULL;
	path = find_where_compiled(module, function->address, name) ?:
		       if_regular(text_format("./%s", name));
	for (size_t end = *module->path == '/' ? strlen(module->path) : 0; !path && end--;)
		if (module->path[end] == '/')
			path = if_regular(text_format("%.*s/%s", (int)end, module->path, name));
	return path;
}

void details_add_sources(struct catalog *catalog, uint32_t first)
{
	struct details *details = details_create(catalog);

	for (uint32_t i = first; i < catalog->functions.count; i++) {
		struct detail source = details_find(details, i, DETAIL_SOURCE);

		if (source.text)
			vec_push(&catalog->details,
				 { i, DETAIL_SOURCE, catalog_add_text(catalog, source.text),
				   source.number });
	}
	details_free(details);
}
