#include "user/store/catalog.h"

#include <stdarg.h>
#include <stdio.h>

#include "user/base/text.h"

uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id)
{
	struct catalog_module module = {
		.path = text_copy(path),
		.build_id = text_copy(build_id ?: ""),
		.first_function = catalog->functions.count,
	};

	vec_push(&catalog->modules, module);
	return catalog->modules.count - 1;
}

uint32_t catalog_add_function(struct catalog *catalog, const char *symbol, uint64_t address,
			      uint32_t size, bool library_call)
{
	struct catalog_function function = {
		.address = address,
		.symbol = text_copy(symbol),
		.size = size,
		.module = catalog->modules.count - 1,
		.library_call = library_call,
	};

	vec_last(&catalog->modules)->function_count++;
	vec_push(&catalog->functions, function);
	return catalog->functions.count - 1;
}

void catalog_add_aliases(struct catalog *catalog, const char *aliases)
{
	if (!aliases)
		return;
	/* `most_texts` is for texts that grow with time, so aliases do not count against it. */
	catalog->most_texts += catalog->most_texts != 0;
	vec_push(&catalog->details, { catalog->functions.count - 1, DETAIL_ALIASES,
				      catalog_add_text(catalog, aliases) });
}

struct catalog_function *catalog_add_function_to(struct catalog *catalog, const char *module,
						 const char *symbol)
{
	if (!catalog->modules.count || strcmp(vec_last(&catalog->modules)->path, module) != 0)
		catalog_add_module(catalog, module, NULL);
	catalog_add_function(catalog, symbol, 0, 0, false);
	return vec_last(&catalog->functions);
}

uint32_t catalog_add_task(struct catalog *catalog, struct catalog_task task)
{
	uint32_t number = catalog->tasks.count;

	if (catalog->vacant_tasks.count)
		number = catalog->vacant_tasks.items[--catalog->vacant_tasks.count];
	else
		vec_push(&catalog->tasks, task);
	catalog->tasks.items[number] = task;
	return number;
}

void catalog_forget_task(struct catalog *catalog, uint32_t task)
{
	catalog->tasks.items[task] = (struct catalog_task){ 0 };
	vec_push(&catalog->vacant_tasks, task);
}

uint32_t catalog_add_text(struct catalog *catalog, const char *text)
{
	bool is_full = catalog->most_texts && catalog->texts.count >= catalog->most_texts;
	char *copy = text_copy(
		is_full && !text_set_has(&catalog->text_numbers, text) ? "<too many texts>" : text);
	uint32_t number = text_set_add(&catalog->text_numbers, copy, catalog->texts.count);

	if (number == catalog->texts.count)
		vec_push(&catalog->texts, copy);
	else
		free(copy);
	return number;
}

void catalog_add_image(struct catalog *catalog, uint64_t time, uint32_t process, const char *path)
{
	vec_push(&catalog->images, { time, time, process, catalog_add_text(catalog, path) });
}

void catalog_add_fact(struct catalog *catalog, const char *name, const char *format, ...)
{
	struct catalog_fact fact = { .name = text_copy(name) };
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&fact.value, format, arguments) < 0)
		fact.value = text_copy("");
	va_end(arguments);
	vec_push(&catalog->facts, fact);
}

const char *catalog_fact(const struct catalog *catalog, const char *name)
{
	for (size_t i = catalog->facts.count; i--;)
		if (!strcmp(catalog->facts.items[i].name, name))
			return catalog->facts.items[i].value;
	return NULL;
}

void catalog_add_property(struct catalog *catalog, struct catalog_property property)
{
	property.text = text_copy(property.text ?: "");
	vec_push(&catalog->properties, property);
}

void catalog_add_number(struct catalog *catalog, enum property_kind kind, uint64_t number)
{
	catalog_add_property(catalog, (struct catalog_property){ kind, number });
}

uint64_t catalog_number(const struct catalog *catalog, enum property_kind kind)
{
	for (size_t i = catalog->properties.count; i--;)
		if (catalog->properties.items[i].kind == kind)
			return catalog->properties.items[i].number;
	return 0;
}

void catalog_free(struct catalog *catalog)
{
	vec_each(module, &catalog->modules) {
		free(module->path);
		free(module->build_id);
	}
	vec_each(function, &catalog->functions)
		free(function->symbol);
	vec_each(fact, &catalog->facts) {
		free(fact->name);
		free(fact->value);
	}
	vec_each(property, &catalog->properties)
		free((char *)property->text);
	vec_each(text, &catalog->texts)
		free(*text);
	vec_free(&catalog->modules);
	vec_free(&catalog->functions);
	vec_free(&catalog->omissions);
	vec_free(&catalog->mappings);
	vec_free(&catalog->tasks);
	vec_free(&catalog->vacant_tasks);
	vec_free(&catalog->facts);
	vec_free(&catalog->images);
	vec_free(&catalog->details);
	vec_free(&catalog->properties);
	vec_free(&catalog->texts);
	text_set_free(&catalog->text_numbers);
}
