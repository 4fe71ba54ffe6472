#include "user/import/symbols.h"

#include <inttypes.h>

#include "user/base/text.h"

#define BUILD_ID_MARK " build-id:"

static struct old_module *module_at(struct importer *importer, const char *path,
				    const char *build_id)
{
	char *copy = text_copy(path);
	uint32_t number = text_set_add(&importer->module_paths, copy, importer->modules.count);
	struct old_module *module;

	importer_spend(importer, ITEM_COST); /* for the mapping */
	if (number < importer->modules.count) {
		free(copy);
		return importer->modules.items[number];
	}
	importer_spend(importer, OBJECT_COST + 2 * (strlen(path) + strlen(build_id)));
	module = allocate(struct old_module);
	module->path = copy;
	module->build_id = text_copy(build_id);
	vec_push(&importer->modules, module);
	return module;
}

static void take_map_line(struct importer *importer, void *context, char *line)
{
	struct session *session = context;
	char *build_id = strstr(line, BUILD_ID_MARK), *path = strchr(line, '/'), *end;
	struct old_mapping mapping = { strtoull(line, &end, 16) };

	if (!path || *end != '-')
		return;
	if (build_id)
		*build_id = 0;
	mapping.end = strtoull(end + 1, NULL, 16);
	mapping.module =
		module_at(importer, path, build_id ? build_id + strlen(BUILD_ID_MARK) : "");
	vec_push(&session->mappings, mapping);
}

void session_read_map(struct importer *importer, struct session *session)
{
	char *name = text_format("sid-%016" PRIx64 ".map", session->id);

	old_file_each_line(importer, importer->folder, name, take_map_line, session);
	free(name);
}

void session_add_library(struct importer *importer, struct session *session, uint64_t time,
			 uint64_t base, const char *path)
{
	vec_push(&session->mappings,
		 { base, UINT64_MAX, time ?: 1, module_at(importer, path, "") });
}

/* Files of the same name are told apart by their build id, or else by a sum of their path. */
static void each_line_about(struct importer *importer, const struct old_module *module,
			    const char *ending, old_line_taker *take, void *context)
{
	const char *folders[] = { importer->symbol_folder ?: importer->folder, importer->folder };
	const char *name = text_file_name(module->path);
	uint16_t sum = 0;
	char *names[2];

	for (const char *at = module->path; *at; at++)
		sum += (uint8_t)*at;
	names[0] = *module->build_id ? text_format("%s-%.4s.%s", name, module->build_id, ending) :
				       text_format("%s-%04x.%s", name, sum, ending);
	names[1] = text_format("%s.%s", name, ending);
	for (int i = 0;
	     i < 4 && !old_file_each_line(importer, folders[i / 2], names[i % 2], take, context);
	     i++)
		continue;
	free(names[0]);
	free(names[1]);
}

/* A --with-syms file may be from another version, so the format is detected line by line. */
static void take_symbol_line(struct importer *importer, void *context, char *line)
{
	struct old_module *module = context;
	char *at;
	struct old_symbol symbol = { strtoull(line, &at, 16), .function = NO_NUMBER };

	if (at == line || strlen(at) < 4)
		return;
	if (at[2] != ' ')
		symbol.size = strtoull(at, &at, 16);
	if (strlen(at) < 4)
		return;
	symbol.type = at[1];
	if (symbol.type != '?') /* which only ends the symbol before */
		symbol.name = text_copy_part(at + 3, strcspn(at + 3, "\t"));
	vec_push(&module->symbols, symbol);
	importer_spend(importer, ITEM_COST + strlen(at));
	if (symbol.name && strlen(symbol.name) > NAME_LIMIT)
		importer_refuse(importer, limit_text(PAST_NAME_LIMIT));
}

static void load_symbols(struct importer *importer, struct old_module *module)
{
	size_t kept = 0;

	if (module->is_loaded)
		return;
	module->is_loaded = true;
	each_line_about(importer, module, "sym", take_symbol_line, module);
	vec_sort_by_key(&module->symbols);
	vec_each(symbol, &module->symbols) {
		if (!symbol->size && symbol < vec_last(&module->symbols))
			symbol->size = symbol[1].address - symbol->address;
		if (symbol->name)
			module->symbols.items[kept++] = *symbol;
	}
	module->symbols.count = kept;
}

static uint32_t add_function(struct importer *importer, const char *name, uint64_t address,
			     uint64_t size, bool is_library_call)
{
	static const char *const makers[] = { "fork", "vfork", "daemon", "_Fork", "forkpty", NULL };

	importer_spend(importer, FUNCTION_COST + strlen(name));
	vec_push(&importer->functions, { .makes_process = text_in_list(name, makers) });
	return catalog_add_function(&importer->catalog, name, address, size, is_library_call);
}

static void add_detail(struct importer *importer, uint32_t function, enum detail_kind kind,
		       const char *text, uint32_t number)
{
	size_t texts = importer->catalog.texts.count;

	vec_push(&importer->catalog.details,
		 { function, kind, catalog_add_text(&importer->catalog, text), number });
	importer_spend(importer, importer->catalog.texts.count > texts ?
					 OBJECT_COST + strlen(text) :
					 2 * sizeof(struct catalog_detail));
}

struct debug_reading {
	const struct old_module *module;
	uint32_t function; /* that the lines are about */
};

static void take_debug_line(struct importer *importer, void *context, char *line)
{
	struct debug_reading *reading = context;
	char *rest = line + strnlen(line, strlen("F: ")), **known;
	const struct old_symbol *symbol;
	uint32_t number;

	if (*line == 'E')
		enumerations_add(importer, rest);
	if (*line == 'F') {
		uint64_t address = strtoull(rest, NULL, 16);

		symbol = vec_find(&reading->module->symbols, address);
		reading->function = symbol ? symbol->function : NO_NUMBER;
	}
	if (reading->function == NO_NUMBER)
		return;
	if (*line == 'L') {
		number = strtoul(rest, &rest, 10);
		add_detail(importer, reading->function, DETAIL_SOURCE, rest + (*rest == ' '),
			   number);
	} else if ((*line == 'A' || *line == 'R') && *rest == '@') {
		known = &importer->functions.items[reading->function].known[*line == 'R'];
		free(*known);
		*known = text_copy(rest + 1);
		importer_spend(importer, strlen(rest));
	}
}

static void list_functions(struct importer *importer, struct old_module *module)
{
	if (module->is_listed)
		return;
	load_symbols(importer, module);
	module->is_listed = true;
	module->number = catalog_add_module(&importer->catalog, module->path, module->build_id);
	vec_each(symbol, &module->symbols)
		if (strchr("TtWwP", symbol->type) && !importer->refusal)
			symbol->function = add_function(importer, symbol->name, symbol->address,
							symbol->size, symbol->type == 'P');
	each_line_about(importer, module, "dbg", take_debug_line,
			&(struct debug_reading){ module, NO_NUMBER });
}

static struct old_symbol *symbol_containing(const struct old_module *module, uint64_t address)
{
	struct old_symbol *symbol = vec_floor(&module->symbols, address);

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

/* Libraries that were opened later come last in the list, and are tried first. */
static struct old_symbol *look_up(struct importer *importer, const struct session *session,
				  uint64_t address, uint64_t time, const struct old_mapping **found)
{
	for (size_t i = session ? session->mappings.count : 0; i--;) {
		const struct old_mapping *mapping = &session->mappings.items[i];
		struct old_symbol *symbol;

		if (address < mapping->start || address >= mapping->end || mapping->since > time)
			continue;
		load_symbols(importer, mapping->module);
		symbol = symbol_containing(mapping->module, address - mapping->start) ?:
				 symbol_containing(mapping->module, address);
		*found = mapping;
		if (symbol)
			return symbol;
	}
	return NULL;
}

const char *session_symbol(struct importer *importer, struct session *session, uint64_t address,
			   uint64_t time)
{
	const struct old_mapping *mapping;
	const struct old_symbol *symbol = look_up(importer, session, address, time, &mapping);

	return symbol ? symbol->name : NULL;
}

static uint32_t add_unknown(struct importer *importer, uint64_t address)
{
	struct catalog *catalog = &importer->catalog;
	char *name = text_format("<%" PRIx64 ">", address);
	uint32_t function;

	if (!catalog->modules.count || strcmp(vec_last(&catalog->modules)->path, "[unknown]") != 0)
		catalog_add_module(catalog, "[unknown]", NULL);
	function = add_function(importer, name, address, 0, false);
	free(name);
	return function;
}

static const struct old_module *find_provider(struct importer *importer,
					      const struct session *session, const char *name)
{
	vec_each(mapping, &session->mappings) {
		load_symbols(importer, mapping->module);
		vec_each(symbol, &mapping->module->symbols)
			if (symbol->type != 'P' && !strcmp(symbol->name, name))
				return mapping->module;
	}
	return NULL;
}

/* uftrace records the address behind a function's call of mcount, and shows that. */
static void add_site(struct importer *importer, const struct session *session,
		     const struct old_symbol *symbol, uint64_t offset)
{
	const struct old_module *provider;

	if (importer->functions.items[symbol->function].has_site)
		return;
	importer->functions.items[symbol->function].has_site = true;
	if (offset < symbol->size)
		add_detail(importer, symbol->function, DETAIL_SITE, "", offset);
	provider = symbol->type == 'P' ? find_provider(importer, session, symbol->name) : NULL;
	if (provider)
		add_detail(importer, symbol->function, DETAIL_LIBRARY,
			   text_file_name(provider->path), 0);
}

uint32_t session_function(struct importer *importer, struct session *session, uint64_t address,
			  uint64_t time)
{
	uint32_t known = (uintptr_t)table_get(&session->functions, address), function;
	const struct old_mapping *mapping = NULL;
	const struct old_symbol *symbol;

	if (known)
		return known - 1;
	symbol = look_up(importer, session, address, time, &mapping);
	if (symbol)
		list_functions(importer, mapping->module);
	if (symbol && symbol->function != NO_NUMBER) {
		function = symbol->function;
		add_site(importer, session, symbol, address - mapping->start - symbol->address);
	} else {
		function = add_unknown(importer, address);
	}
	/* dlclose() is not recorded, so a later library may have this address too. */
	if (!symbol || !mapping->since || mapping == vec_last(&session->mappings))
		table_put(&session->functions, address, (void *)(1 + (uintptr_t)function));
	return function;
}

static void add_mappings(struct importer *importer, const struct session *session, uint32_t process,
			 uint64_t since)
{
	if (!importer_spend(importer, session->mappings.count * sizeof(struct catalog_mapping)))
		return;
	vec_each(mapping, &session->mappings)
		if (mapping->module->is_listed)
			vec_push(&importer->catalog.mappings,
				 { mapping->since > since ? mapping->since : since, mapping->start,
				   process, mapping->module->number });
}

void symbols_finish(struct importer *importer)
{
	const char *program = catalog_fact(&importer->catalog, "exe image");
	uint64_t until;

	vec_each(module, &importer->modules)
		if (program && !strcmp((*module)->path, program))
			list_functions(importer, *module);
	vec_each(session, &importer->sessions)
		add_mappings(importer, *session, (*session)->process, (*session)->time);
	vec_each(task, &importer->tasks) {
		const struct session *session =
			importer->refusal ?
				NULL :
				session_of(importer, (*task)->process, (*task)->start, &until);

		if (session && (*task)->id == (*task)->process && session->process != (*task)->id)
			add_mappings(importer, session, (*task)->id, 0);
	}
}
