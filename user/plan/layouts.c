#include "user/plan/layouts.h"

#include "user/plan/fields.h"

struct function_layouts {
	struct layout *arguments, *result;
};

struct layouts {
	struct module *module;
	struct selection *selection;
	struct table functions;
};

struct layouts *layouts_create(struct module *module, struct selection *selection)
{
	struct layouts *layouts;

	if (!selection->arguments.patterns.count && !selection->results.patterns.count &&
	    !selection->auto_arguments && !filter_spec_has_conditions(selection->filter))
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
	free(layouts);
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

static struct layout *make(struct argument_spec *spec, const struct subject *subject,
			   bool is_result)
{
	argument_vec known = { 0 }, items = { 0 };
	struct layout *layout = NULL;

	argument_spec_apply(spec, subject, &known, &items);
	vec_each(item, &items) {
		if ((item->source == ARGUMENT_RESULT) != is_result || (is_result && layout))
			continue;
		layout = layout ?: allocate(struct layout);
		layout_add(layout, &(struct parameter){ item->format, item->size, place_of(item),
							item->type });
	}
	vec_free(&items);
	return layout;
}

static const struct function_layouts *layouts_of(struct layouts *layouts, uint32_t index)
{
	const struct function *function = &layouts->module->functions.items[index];
	struct function_layouts *made = table_get(&layouts->functions, index);
	struct subject subject = { NULL, function->name, layouts->module->name,
				   function->flags & FUNCTION_IMPORT };
	char *name;

	if (made)
		return made;
	subject.name = name = demangle(function->name, layouts->selection->demangling);
	made = allocate(struct function_layouts);
	made->arguments = make(&layouts->selection->arguments, &subject, false);
	made->result = make(&layouts->selection->results, &subject, true);
	table_put(&layouts->functions, index, made);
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
