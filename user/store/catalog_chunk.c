#include "user/store/catalog_chunk.h"

#include "user/base/text.h"

#define PAYLOAD_TARGET (1 << 20)
#define PLACEHOLDER_LIMIT (1 << 20)
#define CUT_MARK "..."
#define TASK_SECTION 3

/* What malloc() adds to a string, at most. */
#define STRING_OVERHEAD 32

struct section {
	size_t count_offset; /* of its list's count in a catalog */
	size_t item_size, strings;
	size_t names; /* how many of those strings are held to NAME_LIMIT */
	void (*put)(byte_vec *bytes, const struct catalog *catalog, size_t number);
	/* Returns false, and adds nothing, if the item refers to one that does not exist. */
	bool (*scan)(struct scanner *scanner, struct catalog *catalog);
	/* The encoding of a placeholder, for items that others refer to by number. */
	const char *placeholder;
	size_t placeholder_size;
};

static char *scan_printable(struct scanner *scanner)
{
	return text_make_printable(text_copy(scan_text(scanner)));
}

static void put_name(byte_vec *bytes, const char *name)
{
	if (strnlen(name, NAME_LIMIT + 1) <= NAME_LIMIT) {
		bytes_put_text(bytes, name);
		return;
	}
	vec_append(bytes, name, NAME_LIMIT - strlen(CUT_MARK));
	bytes_put_text(bytes, CUT_MARK);
}

static void put_text(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	put_name(bytes, catalog->texts.items[number]);
}

static bool scan_one_text(struct scanner *scanner, struct catalog *catalog)
{
	vec_push(&catalog->texts, scan_printable(scanner));
	return true;
}

static void put_module(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	put_name(bytes, catalog->modules.items[number].path);
	put_name(bytes, catalog->modules.items[number].build_id);
}

static bool scan_module(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_module module = { 0 };

	module.path = scan_printable(scanner);
	module.build_id = scan_printable(scanner);
	vec_push(&catalog->modules, module);
	return true;
}

static void put_function(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	const struct catalog_function *function = &catalog->functions.items[number];

	bytes_put_number(bytes, function->module);
	bytes_put_number(bytes, function->address);
	bytes_put_number(bytes, function->size);
	bytes_put_number(bytes, function->library_call | function->in_kernel << 1);
	put_name(bytes, function->symbol);
}

static bool scan_function(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_function function = { 0 };
	struct catalog_module *module;
	uint64_t flags;

	function.module = scan_number(scanner);
	if (function.module >= catalog->modules.count)
		return false;
	function.address = scan_number(scanner);
	function.size = scan_number(scanner);
	flags = scan_number(scanner);
	function.library_call = flags & 1;
	function.in_kernel = flags & 2;
	function.symbol = scan_printable(scanner);
	module = &catalog->modules.items[function.module];
	if (!module->function_count)
		module->first_function = catalog->functions.count;
	if (module->first_function + module->function_count == catalog->functions.count)
		module->function_count++;
	vec_push(&catalog->functions, function);
	return true;
}

static void put_task(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	const struct catalog_task *task = &catalog->tasks.items[number];

	bytes_put_number(bytes, task->start);
	bytes_put_number(bytes, task->id);
	bytes_put_number(bytes, task->process);
	bytes_put_number(bytes, task->parent);
	bytes_put_number(bytes, task->name);
}

static bool scan_task(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_task task;

	task.start = scan_number(scanner);
	task.id = scan_number(scanner);
	task.process = scan_number(scanner);
	task.parent = scan_number(scanner);
	task.name = scan_number(scanner);
	if (task.name >= catalog->texts.count)
		return false;
	vec_push(&catalog->tasks, task);
	return true;
}

static void put_omission(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	bytes_put_number(bytes, catalog->omissions.items[number].function);
	bytes_put_number(bytes, catalog->omissions.items[number].reason);
}

static bool scan_omission(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_omission omission;

	omission.function = scan_number(scanner);
	omission.reason = scan_number(scanner);
	if (omission.function >= catalog->functions.count ||
	    omission.reason >= catalog->texts.count)
		return false;
	vec_push(&catalog->omissions, omission);
	return true;
}

static void put_mapping(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	const struct catalog_mapping *mapping = &catalog->mappings.items[number];

	bytes_put_number(bytes, mapping->time);
	bytes_put_number(bytes, mapping->bias);
	bytes_put_number(bytes, mapping->process);
	bytes_put_number(bytes, mapping->module);
}

static bool scan_mapping(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_mapping mapping;

	mapping.time = scan_number(scanner);
	mapping.bias = scan_number(scanner);
	mapping.process = scan_number(scanner);
	mapping.module = scan_number(scanner);
	if (mapping.module >= catalog->modules.count)
		return false;
	vec_push(&catalog->mappings, mapping);
	return true;
}

static void put_fact(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	put_name(bytes, catalog->facts.items[number].name);
	bytes_put_text(bytes, catalog->facts.items[number].value);
}

static bool scan_fact(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_fact fact;

	fact.name = scan_printable(scanner);
	fact.value = scan_printable(scanner);
	vec_push(&catalog->facts, fact);
	return true;
}

static void put_image(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	const struct catalog_image *image = &catalog->images.items[number];

	bytes_put_number(bytes, image->time);
	bytes_put_number(bytes, image->id);
	bytes_put_number(bytes, image->process);
	bytes_put_number(bytes, image->path);
}

static bool scan_image(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_image image;

	image.time = scan_number(scanner);
	image.id = scan_number(scanner);
	image.process = scan_number(scanner);
	image.path = scan_number(scanner);
	if (image.path >= catalog->texts.count)
		return false;
	vec_push(&catalog->images, image);
	return true;
}

static void put_detail(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	const struct catalog_detail *detail = &catalog->details.items[number];

	bytes_put_number(bytes, detail->function);
	bytes_put_number(bytes, detail->kind);
	bytes_put_number(bytes, detail->text);
	bytes_put_number(bytes, detail->number);
}

static bool scan_detail(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_detail detail;

	detail.function = scan_number(scanner);
	detail.kind = scan_number(scanner);
	detail.text = scan_number(scanner);
	detail.number = scan_number(scanner);
	if (detail.function >= catalog->functions.count || detail.text >= catalog->texts.count)
		return false;
	vec_push(&catalog->details, detail);
	return true;
}

static void put_property(byte_vec *bytes, const struct catalog *catalog, size_t number)
{
	const struct catalog_property *property = &catalog->properties.items[number];

	bytes_put_number(bytes, property->kind);
	bytes_put_number(bytes, property->number);
	bytes_put_number(bytes, property->end);
	bytes_put_text(bytes, property->text);
}

static bool scan_property(struct scanner *scanner, struct catalog *catalog)
{
	struct catalog_property property;

	property.kind = scan_number(scanner);
	property.number = scan_number(scanner);
	property.end = scan_number(scanner);
	property.text = scan_printable(scanner);
	vec_push(&catalog->properties, property);
	return true;
}

#define LIST(list) \
	offsetof(struct catalog, list.count), sizeof(*((struct catalog *)NULL)->list.items)
#define PLACEHOLDER(encoding) encoding, sizeof(encoding) - 1

/* An item refers only to items of earlier sections. */
static const struct section sections[CATALOG_SECTIONS] = {
	{ LIST(texts), 1, 1, put_text, scan_one_text, PLACEHOLDER("<damaged>\0") },
	{ LIST(modules), 2, 2, put_module, scan_module, PLACEHOLDER("<damaged>\0\0") },
	{ LIST(functions), 1, 1, put_function, scan_function, PLACEHOLDER("\0\0\0\0<damaged>\0") },
	[TASK_SECTION] = { LIST(tasks), 0, 0, put_task, scan_task, PLACEHOLDER("\0\0\0\0\0") },
	{ LIST(omissions), 0, 0, put_omission, scan_omission },
	{ LIST(mappings), 0, 0, put_mapping, scan_mapping },
	{ LIST(facts), 2, 1, put_fact, scan_fact },
	{ LIST(images), 0, 0, put_image, scan_image },
	{ LIST(details), 0, 0, put_detail, scan_detail },
	{ LIST(properties), 1, 0, put_property, scan_property },
};

static size_t count_of(const struct section *section, const struct catalog *catalog)
{
	return *(const size_t *)((const char *)catalog + section->count_offset);
}

static size_t memory_of(const struct section *section, size_t items, size_t encoded)
{
	return items * (section->item_size + section->strings * STRING_OVERHEAD) +
	       (section->strings ? encoded : 0);
}

static enum limit check_totals(size_t tasks, size_t memory)
{
	if (tasks > TASK_LIMIT)
		return PAST_TASK_LIMIT;
	return memory > CATALOG_LIMIT ? PAST_CATALOG_LIMIT : WITHIN_LIMITS;
}

enum limit catalog_progress_check(const struct catalog_progress *progress)
{
	return check_totals(progress->counts[TASK_SECTION], progress->memory);
}

struct catalog_progress catalog_progress_of(const struct catalog *catalog)
{
	struct catalog_progress progress = { 0 };

	for (size_t i = 0; i < CATALOG_SECTIONS; i++)
		progress.counts[i] = count_of(&sections[i], catalog);
	return progress;
}

bool catalog_chunk_put(byte_vec *payload, const struct catalog *catalog,
		       struct catalog_progress *progress)
{
	byte_vec items = { 0 };
	bool any = false;

	for (size_t i = 0; i < CATALOG_SECTIONS; i++)
		any |= progress->counts[i] < count_of(&sections[i], catalog);
	for (size_t i = 0; any && i < CATALOG_SECTIONS; i++) {
		size_t *next = &progress->counts[i], first = *next,
		       end = count_of(&sections[i], catalog);

		bytes_put_number(payload, *next);
		items.count = 0;
		while (*next < end && payload->count + items.count < PAYLOAD_TARGET)
			sections[i].put(&items, catalog, (*next)++);
		progress->memory += memory_of(&sections[i], *next - first, items.count);
		bytes_put_number(payload, items.count);
		vec_append(payload, items.items, items.count);
	}
	vec_free(&items);
	return any;
}

/* An item begins with its strings, but for a function, which ends with its only one. */
static bool has_long_name(const struct section *section, const struct catalog *catalog,
			  struct scanner item)
{
	if (scan_left(&item) <= NAME_LIMIT)
		return false;
	if (section->scan == scan_function)
		return strlen(vec_last(&catalog->functions)->symbol) > NAME_LIMIT;
	for (size_t i = 0; i < section->names; i++)
		if (strlen(scan_text(&item)) > NAME_LIMIT)
			return true;
	return false;
}

static bool scan_item(const struct section *section, struct scanner *items, struct catalog *catalog,
		      struct catalog_scan *scan)
{
	struct scanner item = *items;

	if (!section->scan(items, catalog) || items->overrun)
		return false;
	item.end = items->at;
	scan->memory += memory_of(section, 1, scan_left(&item));
	if (scan->is_limited)
		scan->passed = has_long_name(section, catalog, item) ?
				       PAST_NAME_LIMIT :
				       check_totals(catalog->tasks.count, scan->memory);
	return !scan->passed;
}

static bool fill_up_to(const struct section *section, struct catalog *catalog, uint64_t first,
		       struct catalog_scan *scan)
{
	size_t count = count_of(section, catalog);

	if (first < count || first - count > PLACEHOLDER_LIMIT - scan->invented)
		return false;
	for (; count < first; count++, scan->invented++) {
		struct scanner item = scanner_over(section->placeholder, section->placeholder_size);

		if (!scan_item(section, &item, catalog, scan))
			return false;
	}
	return true;
}

bool catalog_chunk_scan(const byte_vec *payload, struct catalog *catalog, struct catalog_scan *scan)
{
	struct scanner scanner = scanner_over(payload->items, payload->count);

	for (const struct section *section = sections;
	     section < sections + CATALOG_SECTIONS && scan_left(&scanner); section++) {
		uint64_t first = scan_number(&scanner);
		struct scanner items = scan_part(&scanner, scan_number(&scanner));

		if (scanner.overrun ||
		    (section->placeholder && !fill_up_to(section, catalog, first, scan)))
			return false;
		while (scan_left(&items))
			if (!scan_item(section, &items, catalog, scan))
				return false;
	}
	return true;
}
