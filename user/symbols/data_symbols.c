#include "user/symbols/data_symbols.h"

#include "user/base/text.h"
#include "user/symbols/functions.h"

/* Of the names for one address, the public one comes last, where a search ends. */
static int compare_variables(const void *left, const void *right)
{
	const struct variable *a = left, *b = right;

	if (a->address != b->address)
		return compare_numbers(a->address, b->address);
	return compare_numbers(strspn(b->name, "_"), strspn(a->name, "_")) ?:
									     strcmp(b->name, a->name);
}

static void load_variables(struct module *module)
{
	vec_reserve(&module->variables, 1); /* so that this is done only once */
	module_each_symbol(symbol, module, SHT_SYMTAB) {
		const GElf_Sym *entry = &symbol.entry;
		const char *name = GELF_ST_TYPE(entry->st_info) == STT_OBJECT ?
					   module_symbol_name(module, &symbol) :
					   "";

		if (*name && entry->st_size && entry->st_shndx != SHN_UNDEF &&
		    entry->st_shndx != SHN_ABS)
			vec_push(&module->variables,
				 { entry->st_value, entry->st_size, text_copy(name) });
	}
	vec_sort(&module->variables, compare_variables);
	vec_each(variable, &module->variables)
		*strchrnul(variable->name, '@') = 0; /* drops the version */
}

static const char *name_function(struct module *module, uint64_t address)
{
	const struct function *function;
	uint32_t index;

	module_load_functions(module, false);
	index = module_function_at(module, address);
	if (index == NO_FUNCTION)
		index = module_import_at(module, address);
	if (index == NO_FUNCTION)
		return NULL;
	function = &module->functions.items[index];
	return function->flags & FUNCTION_UNNAMED ? NULL : function->name;
}

const char *data_symbols_name(struct module *module, uint64_t address)
{
	const struct segment *segment = module_segment(module, address);
	const struct variable *variable;

	if (!module->variables.items)
		load_variables(module);
	variable = vec_floor(&module->variables, address);
	if (variable && address - variable->address < variable->size)
		return variable->name;
	return segment && segment->executable ? name_function(module, address) : NULL;
}
