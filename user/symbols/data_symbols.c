#include "user/symbols/data_symbols.h"

#include "user/symbols/functions.h"

struct variable {
	uint64_t address, size;
	const char *name;
};

typedef VEC(struct variable) variable_vec;

/* One block, with the names behind the items. */
struct variables {
	size_t count;
	struct variable items[];
};

static void list_variables(const struct module *module, Elf_Scn *section, variable_vec *variables)
{
	GElf_Shdr header;
	Elf_Data *data;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return;
	data = elf_getdata(section, NULL);
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(module->elf, header.sh_link, symbol.st_name);

		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size && name && *name &&
		    symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS)
			vec_push(variables, { symbol.st_value, symbol.st_size, name });
	}
}

/* Of the names for one address, the public one comes last, where a search ends. */
static int compare_variables(const void *left, const void *right)
{
	const struct variable *a = left, *b = right;

	if (a->address != b->address)
		return compare_numbers(a->address, b->address);
	return compare_numbers(strspn(b->name, "_"), strspn(a->name, "_")) ?:
									     strcmp(b->name, a->name);
}

/* Copies the names too, to drop their versions. */
static struct variables *pack(const variable_vec *list)
{
	size_t size = sizeof(struct variables) + list->count * sizeof(struct variable);
	struct variables *variables;
	char *names;

	vec_each(variable, list)
		size += strcspn(variable->name, "@") + 1;
	variables = allocate_zeroed(1, size);
	names = (char *)(variables->items + list->count);
	vec_each(variable, list) {
		variables->items[variables->count++] =
			(struct variable){ variable->address, variable->size, names };
		names = (char *)mempcpy(names, variable->name, strcspn(variable->name, "@")) + 1;
	}
	return variables;
}

static struct variables *load_variables(const struct module *module)
{
	struct variables *variables;
	variable_vec list = { 0 };

	for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
		list_variables(module, section, &list);
	vec_sort(&list, compare_variables);
	variables = pack(&list);
	vec_free(&list);
	return variables;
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

	if (!module->variables)
		module->variables = load_variables(module);
	variable = vec_floor(module->variables, address);
	if (variable && address - variable->address < variable->size)
		return variable->name;
	return segment && segment->executable ? name_function(module, address) : NULL;
}
