#include "user/plan/values/layouts.h"

#include <stdio.h>

#include "user/plan/analysis/known_functions.h"
#include "user/plan/selection/aliases.h"
#include "user/plan/values/constants.h"
#include "user/plan/values/prototypes.h"
#include "user/symbols/dwarf/debug_info.h"

struct function_layouts {
	struct layout *arguments, *result;
};

struct layouts {
	struct module *module;
	struct selection *selection;
	struct debug_info *debug_info;
	struct table functions;
};

/* The function whose layouts are being made. */
struct request {
	struct layouts *layouts;
	const struct function *function;
	struct subject subject;
	struct signature signature;
	bool has_signature; /* it has been looked for */
};

struct layouts *layouts_create(struct module *module, struct selection *selection)
{
	struct layouts *layouts;

	if (!selection_wants_values(selection))
		return NULL;
	layouts = allocate(struct layouts);
	layouts->module = module;
	layouts->selection = selection;
	return layouts;
}

static void release(void *item)
{
	struct function_layouts *made = item;

	if (made->arguments)
		layout_free(made->arguments);
	if (made->result)
		layout_free(made->result);
	free(made);
}

void layouts_free(struct layouts *layouts)
{
	if (!layouts)
		return;
	table_clear(&layouts->functions, release);
	debug_info_close(layouts->debug_info);
	free(layouts);
}

/* A program's own function may have the name of the C library's, and other parameters. */
static const struct signature *signature_of(struct request *request)
{
	struct layouts *layouts = request->layouts;
	const struct function *function = request->function;

	if (request->has_signature)
		return &request->signature;
	request->has_signature = true;
	if (function->flags & FUNCTION_IMPORT) {
		prototypes_find(function->name, &request->signature);
		return &request->signature;
	}
	if (function->flags & FUNCTION_EXPORTED && library_is_system(layouts->module->name) &&
	    prototypes_find(function->name, &request->signature))
		return &request->signature;
	if (!layouts->debug_info)
		layouts->debug_info = debug_info_open(layouts->module);
	debug_info_signature(layouts->debug_info, function, &request->signature);
	return &request->signature;
}

/*
 * Lists the known parameters so that explicit items can replace them. Such an item has no format,
 * and its size is the parameter's position. One at no argN or fpargN gets a name of its own.
 */
static void list_known(const struct signature *signature, bool is_result, argument_vec *known)
{
	if (is_result) {
		if (signature->result.format)
			vec_push(known, { ARGUMENT_RESULT });
		return;
	}
	for (uint32_t i = 0; i < signature->parameters.count; i++) {
		struct place place = signature->parameters.items[i].place;
		unsigned real = arch_real_index(place), index = real ?: arch_integer_index(place);
		struct argument item = { real ? ARGUMENT_REAL : ARGUMENT_INTEGER, .size = i };

		if (index && index <= UINT8_MAX)
			item.index = index;
		else
			snprintf(item.registers, sizeof(item.registers), "#%u", i);
		vec_push(known, item);
	}
}

static bool asks_for_known(struct argument_spec *spec, const struct subject *subject)
{
	for (size_t i = 0; i < spec->patterns.count; i++)
		if (!spec->items.items[i].count &&
		    pattern_matches(&spec->patterns.items[i], subject))
			return true;
	return false;
}

/* A folded function's aliases have other types, so rules for the shown name take precedence. */
static struct subject subject_for(struct argument_spec *spec, const struct subject *whole)
{
	struct subject shown = *whole;

	shown.aliases = NULL;
	if (whole->aliases && patterns_match(&spec->patterns, whole) &&
	    patterns_match(&spec->patterns, &shown))
		return shown;
	return *whole;
}

/* As with uftrace, -a yields to any rule for the function. */
static argument_vec choose_items(struct request *request, bool is_result)
{
	struct selection *selection = request->layouts->selection;
	struct argument_spec *spec = is_result ? &selection->results : &selection->arguments;
	argument_vec known = { 0 }, items = { 0 };
	struct subject subject = subject_for(spec, &request->subject);

	if (asks_for_known(spec, &subject))
		list_known(signature_of(request), is_result, &known);
	argument_spec_apply(spec, &subject, &known, &items);
	if (!items.count && selection->auto_arguments)
		list_known(signature_of(request), is_result, &items);
	vec_free(&known);
	return items;
}

static struct place place_of(const struct argument *item)
{
	if (item->source == ARGUMENT_RESULT)
		return arch_result_place(item->format == 'f', item->size);
	if (item->stack_slot)
		return arch_stack_place(item->stack_slot);
	if (*item->registers)
		return arch_named_place(item->registers);
	if (item->source == ARGUMENT_REAL)
		return arch_real_place(item->index, item->size);
	return arch_integer_place(item->index);
}

static bool is_enumeration(const struct parameter *parameter, const char *name)
{
	return parameter->format == 'e' && parameter->type && !strcmp(parameter->type, name);
}

/* The NAME of /e:NAME is a type in the function's signature, or else a set of constants. */
static struct parameter find_enumeration(struct request *request, const char *name)
{
	const struct signature *signature = signature_of(request);

	vec_each(parameter, &signature->parameters)
		if (is_enumeration(parameter, name))
			return *parameter;
	if (is_enumeration(&signature->result, name))
		return signature->result;
	return (struct parameter){ 'e', .size = sizeof(int), .enumeration = constants_find(name) };
}

static struct parameter parameter_of(struct request *request, const struct argument *item)
{
	struct parameter parameter = { item->format, .size = item->size, .type = item->type };

	if (!item->format)
		return item->source == ARGUMENT_RESULT ?
			       signature_of(request)->result :
			       signature_of(request)->parameters.items[item->size];
	if (item->format == 'e')
		parameter = find_enumeration(request, item->type);
	parameter.place = place_of(item);
	return parameter;
}

/* The declared type tells how many of the register's bits count, and whether they have a sign. */
static void add_compared(struct request *request, struct layout *layout, unsigned index)
{
	struct parameter compared = { 'd', .size = sizeof(uint64_t),
				      .place = arch_integer_place(index) };
	struct layout_value *field = layout_field(layout, index);

	if (!field) {
		vec_each(parameter, &signature_of(request)->parameters)
			if (arch_integer_index(parameter->place) == index &&
			    !strchr("tf", parameter->format))
				compared = *parameter;
		layout_add(layout, &compared);
		field = vec_last(&layout->fields);
		field->hidden = true;
	}
	if (field->parameter.is_unsigned && field->parameter.format == 'd')
		field->parameter.format = 'u';
}

static void add_conditions(struct request *request, struct layout *layout)
{
	struct filter_spec *filter = request->layouts->selection->filter;
	pattern_vec *lists[] = { &filter->only, &filter->never, &filter->triggered };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		vec_each(pattern, lists[i])
			if (pattern->condition.index && pattern_matches(pattern, &request->subject))
				add_compared(request, layout, pattern->condition.index);
}

static struct layout *make(struct request *request, bool is_result)
{
	argument_vec items = choose_items(request, is_result);
	struct layout *layout = allocate(struct layout);

	layout->demangling = request->layouts->selection->demangling;
	vec_each(item, &items) {
		struct parameter parameter = parameter_of(request, item);

		if (is_result ? item->source == ARGUMENT_RESULT && !layout->fields.count :
				item->source != ARGUMENT_RESULT)
			layout_add(layout, &parameter);
	}
	vec_free(&items);
	if (!is_result)
		add_conditions(request, layout);
	if (layout->fields.count)
		return layout;
	layout_free(layout);
	return NULL;
}

static const struct function_layouts *layouts_of(struct layouts *layouts, uint32_t index)
{
	const struct function *function = &layouts->module->functions.items[index];
	struct function_layouts *made = table_get(&layouts->functions, index);
	struct request request = { layouts, function };
	char *name;

	if (made)
		return made;
	name = demangle(function->name, layouts->selection->demangling);
	request.subject = aliases_subject(layouts->selection, layouts->module, function, name);
	made = allocate(struct function_layouts);
	made->arguments = make(&request, false);
	made->result = make(&request, true);
	table_put(&layouts->functions, index, made);
	vec_free(&request.signature.parameters);
	free(name);
	return made;
}

const struct layout *layouts_of_arguments(struct layouts *layouts, uint32_t function)
{
	return layouts ? layouts_of(layouts, function)->arguments : NULL;
}

const struct layout *layouts_of_result(struct layouts *layouts, uint32_t function)
{
	return layouts ? layouts_of(layouts, function)->result : NULL;
}
