#include "user/model/lookup/function_names.h"

#include "user/base/text.h"

void function_names_init(struct function_names *names, const struct catalog *catalog,
			 enum demangling demangling)
{
	names->firsts = (struct text_set){ 0 };
	names->catalog = catalog;
	names->demangling = demangling;
	names->count = catalog->functions.count;
	names->names = allocate_array(struct function_name, names->count);
}

void function_names_grow(struct function_names *names)
{
	size_t count = names->catalog->functions.count;

	if (count == names->count)
		return;
	names->names = reallocate(names->names, count, sizeof(*names->names));
	memset(names->names + names->count, 0, (count - names->count) * sizeof(*names->names));
	names->count = count;
}

void function_names_free(struct function_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->names[i].text);
	free(names->names);
	text_set_free(&names->firsts);
}

void function_names_fill(struct function_names *names, uint32_t function)
{
	struct function_name *name = &names->names[function];
	const char *symbol = names->catalog->functions.items[function].symbol;

	/* Rust's escapes can spell control characters with printable ones. */
	name->text = text_make_printable(demangle(symbol, names->demangling));
	name->length = strlen(name->text);
	name->first = text_set_add(&names->firsts, name->text, function);
}

bool symbol_is_unnamed(const char *symbol)
{
	const char *plus = strrchr(symbol, '+');

	return plus && text_starts_with(plus, "+0x");
}
