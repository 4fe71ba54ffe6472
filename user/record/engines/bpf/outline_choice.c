#include "user/record/engines/bpf/outline_choice.h"

#include "user/plan/selection/aliases.h"
#include "user/record/host/target.h"
#include "user/symbols/functions.h"

/* So few functions can all be tried at once, however busy they are. */
#define FEW_FUNCTIONS 300

/* So many can be probed within a second, over all processes, if nothing runs meanwhile. */
#define MOST_WHEN_IDLE 6000

/* An outline takes a link for each function. */
#define MOST_NAMED 100

static bool names_many(const struct selection *selection, const struct module *module)
{
	size_t count = 0;

	for (uint32_t i = 0; i < module->own_count && count <= MOST_NAMED; i++) {
		const struct function *function = &module->functions.items[i];
		char *name = demangle(function->name, selection->demangling);
		struct subject subject = aliases_subject(selection, module, function, name);

		count += selection_names(selection, &subject);
		free(name);
	}
	return count > MOST_NAMED;
}

bool outline_is_needed(const struct binaries *binaries, const struct binary *binary)
{
	const struct selection *selection = binaries->selection;
	struct module *module = binary->module;

	if (!binary->is_program || !selection_allows_outline(selection))
		return false;
	module_load_functions(module, true);
	if (module->own_count <= FEW_FUNCTIONS ||
	    (selection_has_patterns(selection) && names_many(selection, module)))
		return false;
	return !target_is_idle(binaries->target, &binary->identity,
			       MOST_WHEN_IDLE / module->own_count);
}
