#include "user/symbols/dwarf/debug_info.h"

#include "user/base/text.h"
#include "user/symbols/dwarf/debug_parameters.h"
#include "user/symbols/dwarf/definitions.h"

struct debug_info {
	const struct module *module;
	struct definitions *definitions;
	struct origins_calls calls;
	struct debug_types types;
};

struct debug_info *debug_info_open(const struct module *module)
{
	struct debug_info *info = allocate(struct debug_info);

	info->module = module;
	info->definitions = definitions_open(module);
	return info;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	debug_types_free(&info->types);
	vec_free(&info->calls.calls);
	definitions_close(info->definitions);
	free(info);
}

/* A dot begins each of the suffixes that compilers add. These few only make a name unique. */
static bool is_clone(const struct function *function)
{
	for (const char *dot = function->name; (dot = strchr(dot, '.')); dot++)
		if ((dot[1] < '0' || dot[1] > '9') &&
		    !text_is_any(dot, ".lto_priv.*", ".llvm.*", ".__uniq.*", ".localalias*"))
			return true;
	return function->flags & FUNCTION_UNNAMED;
}

bool debug_info_signature(struct debug_info *info, const struct function *function,
			  struct signature *signature)
{
	struct definition_query query = { function->address, function->name, function->aliases };
	const struct definition *definition;

	if (function->flags & (FUNCTION_IMPORT | FUNCTION_COLD))
		return false;
	definition = definitions_find(info->definitions, query);
	if (!definition || definition->is_fragment)
		return false;
	debug_parameters_read(&info->types,
			      &(struct debug_function){ definition->entry, definition->address,
							is_clone(function), info->module, function,
							&info->calls },
			      signature);
	return true;
}
