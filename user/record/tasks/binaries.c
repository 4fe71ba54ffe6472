#include "user/record/tasks/binaries.h"

#include <unistd.h>

#include "user/record/host/shadow_stack.h"
#include "user/record/tasks/capture.h"
#include "user/symbols/dwarf/code_places.h"
#include "user/symbols/go.h"
#include "user/symbols/module_open.h"

void binaries_init(struct binaries *binaries, const struct instrumenter *instrumenter)
{
	binaries->instrumenter = instrumenter;
	binaries->state = allocate_zeroed(1, instrumenter->state_size ?: 1);
	binaries->capture = capture_open(binaries->selection, binaries->catalog);
}

void binaries_omit(struct binaries *binaries, const struct binary *binary, uint32_t function,
		   const char *reason)
{
	uint32_t number = binary->first_function + function;

	if (table_get(&binaries->omitted, number))
		return;
	table_put(&binaries->omitted, number, binaries);
	vec_push(&binaries->catalog->omissions,
		 { number, catalog_add_text(binaries->catalog, reason) });
}

void binaries_note_problems(struct binaries *binaries, const struct binary *binary)
{
	for (uint32_t i = 0; i < binary->module->functions.count; i++)
		if (binary->plan->functions[i].problem)
			binaries_omit(binaries, binary, i,
				      plan_problem_text(binary->plan->functions[i].problem));
}

void binaries_add_to_catalog(struct binaries *binaries, struct binary *binary)
{
	struct catalog *catalog = binaries->catalog;
	const struct module *module = binary->module;

	binary->catalog_module = catalog_add_module(catalog, module->path, module->build_id);
	binary->first_function = catalog->functions.count;
	vec_each(function, &module->functions) {
		catalog_add_function(catalog, function->name, function->address, function->size,
				     function->flags & FUNCTION_IMPORT);
		catalog_add_aliases(catalog, function->aliases);
	}
	binaries_note_problems(binaries, binary);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool binary_is_stale(const struct binary *binary)
{
	struct stat now;

	return fstat(binary->module->fd, &now) || !same_file(&now, &binary->identity);
}

int binaries_open(struct binaries *binaries, int fd, const char *path, bool is_program,
		  struct binary **result)
{
	const struct instrumenter *instrumenter = binaries->instrumenter;
	struct binary fresh = { .is_program = is_program }, *binary;
	int status;

	fstat(fd, &fresh.identity);
	vec_each(known, &binaries->all) {
		if (same_file(&(*known)->identity, &fresh.identity) &&
		    ((*known)->module->has_shadow_stack || !binaries->for_shadow_stack)) {
			binaries->for_shadow_stack |=
				is_program && (*known)->module->has_shadow_stack;
			close(fd);
			*result = *known;
			return 0;
		}
	}
	status = module_open(fd, path, &fresh.module);
	if (status)
		return status;
	if (instrumenter->plan && !binaries->selection->lifecycle_only)
		status = go_refuse(fresh.module);
	if (status) {
		module_close(fresh.module);
		return status;
	}
	binaries->for_shadow_stack |= is_program && shadow_stack_in_program(fresh.module);
	if (binaries->for_shadow_stack)
		shadow_stack_protect(fresh.module);
	*result = binary = allocate_zeroed(1, instrumenter->binary_size ?: sizeof(fresh));
	*binary = fresh;
	vec_push(&binaries->all, binary);
	if (instrumenter->plan)
		instrumenter->plan(binaries, binary);
	capture_plan(binaries->capture, binary);
	return 0;
}

void binaries_free(struct binaries *binaries)
{
	if (binaries->instrumenter && binaries->instrumenter->free)
		binaries->instrumenter->free(binaries);
	vec_each(item, &binaries->all) {
		struct binary *binary = *item;

		table_clear(&binary->definitions, NULL);
		code_places_free(binary->places);
		plan_free(binary->plan);
		patches_free(&binary->patches);
		module_close(binary->module);
		free(binary);
	}
	vec_free(&binaries->all);
	table_clear(&binaries->omitted, NULL);
	capture_close(binaries->capture);
	free(binaries->state);
}
