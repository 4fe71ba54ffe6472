#include "user/record/sources/python/python_probes.h"

#include <fcntl.h>
#include <limits.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/record/host/memory_map.h"
#include "user/record/sources/python/python_modules.h"
#include "user/store/event_values/unwinds.h"
#include "user/symbols/module_open.h"

#define MINOR_WITH_SWITCH 11

/* The arguments of both probes. */
enum {
	FILE_ARGUMENT,
	NAME_ARGUMENT,
	LINE_ARGUMENT,
};

struct known_place {
	char *key;
	struct python_function *function;
};

struct python_probes {
	struct python_functions functions;
	struct table mains; /* by task */
	struct python_main *last_main;
	struct table losses; /* by task: the count at its last hit */
	VEC(struct known_place) places;
	struct text_set keys;
};

enum python_probe python_probes_classify(const struct usdt_site *site)
{
	if (strcmp(site->provider, "python") != 0)
		return PYTHON_NO_PROBE;
	if (!strcmp(site->name, "function__entry"))
		return PYTHON_ENTRY_PROBE;
	return !strcmp(site->name, "function__return") ? PYTHON_RETURN_PROBE : PYTHON_NO_PROBE;
}

/* 0 before 3.11, which added the variable. */
static unsigned minor_version(const struct module *module)
{
	struct scanner bytes;
	GElf_Sym symbol;

	if (!module_find_variable(module, "Py_Version", &symbol))
		return 0;
	bytes = module_bytes(module, symbol.st_value);
	return scan_fixed(&bytes, sizeof(uint32_t)) >> 16 & 0xff;
}

bool python_probes_find_switch(const struct module *module, struct usdt_site *found)
{
	GElf_Sym start;

	vec_each(site, &module->usdt_sites) {
		if (strcmp(site->provider, "python") != 0 || strcmp(site->name, "line") != 0)
			continue;
		if (minor_version(module) != MINOR_WITH_SWITCH ||
		    !module_find_symbol(module, "Py_BytesMain", &start))
			break;
		*found = (struct usdt_site){ start.st_value, site->semaphore };
		return true;
	}
	return false;
}

/* Later versions still have some of the sites, but never reach them. */
static bool reports_calls(const struct module *module)
{
	vec_each(site, &module->usdt_sites)
		if (python_probes_classify(site) == PYTHON_ENTRY_PROBE)
			return minor_version(module) <= MINOR_WITH_SWITCH;
	return false;
}

bool python_probes_exist(const struct module *program, pid_t process)
{
	bool reports = reports_calls(program);
	region_vec regions = process && !reports ? memory_map_read(process) : (region_vec){ 0 };

	vec_each(region, &regions) {
		int fd = region->inode && strstr(region->path, "/libpython") ?
				 memory_map_open(process, region) :
				 -1;
		struct module *module;

		if (fd < 0 || module_open(fd, region->path, &module))
			continue;
		reports |= reports_calls(module);
		module_close(module);
	}
	memory_map_free(&regions);
	return reports;
}

struct python_probes *python_probes_create(struct binaries *binaries)
{
	const struct selection *selection = binaries->selection;

	if (!selection->python || !target_spec_is_given(&selection->target))
		return NULL;
	catalog_add_fact(
		binaries->catalog, UNMARKED_FACT,
		"Python's exceptions, which the probes of a running interpreter do not show");
	if (selection->max_overhead)
		notice("Python's calls share two probes, so --max-overhead does not bound their cost");
	if (selection_wants_values(selection))
		notice("the probes of a running Python show no values; start the program under uktrace");
	return duplicate(&(struct python_probes){ .functions = { binaries } },
			 sizeof(struct python_probes));
}

static void free_main(void *item)
{
	struct python_main *main = item;

	free(main->script);
	free(main->module);
	free(main);
}

void python_probes_free(struct python_probes *probes)
{
	if (!probes)
		return;
	python_functions_free(&probes->functions);
	table_clear(&probes->mains, free_main);
	table_clear(&probes->losses, free);
	vec_each(place, &probes->places)
		free(place->key);
	vec_free(&probes->places);
	text_set_free(&probes->keys);
	free(probes);
}

/* A task that has gone was most likely forked from the last one. */
static const struct python_main *main_of(struct python_probes *probes, uint32_t task)
{
	static const struct python_main unknown;
	struct python_main *main =
		table_get(&probes->mains, task) ?:
			python_modules_read_main(&probes->functions, (pid_t)task);

	if (main)
		table_put(&probes->mains, task, probes->last_main = main);
	return probes->last_main ?: &unknown;
}

static const char *text_of(const struct usdt_value *value)
{
	return value->reading == USDT_POINTER ? value->text : "?";
}

static bool is_cut(const struct usdt_value *value)
{
	return strlen(text_of(value)) == USDT_TEXT_BYTES - 1;
}

/* The string is most likely still there, and is taken if it begins the same. */
static char *whole_text(const struct usdt_hit *hit, const struct usdt_value *value)
{
	char text[PATH_MAX] = "";
	size_t size = 0;

	while (is_cut(value) && size < sizeof(text) - 1 &&
	       memory_map_peek((pid_t)hit->task, value->number + size, &text[size], 1) &&
	       text[size])
		size++;
	return text_copy(text_starts_with(text, text_of(value)) ? text : text_of(value));
}

static struct python_function *define(struct python_probes *probes, const struct usdt_hit *hit,
				      uint32_t line)
{
	char *file = whole_text(hit, &hit->values[FILE_ARGUMENT]);
	char *module = python_modules_name(&probes->functions, main_of(probes, hit->task), file);
	struct python_function *function =
		python_functions_define(&probes->functions, line, 0, module,
					text_of(&hit->values[NAME_ARGUMENT]), *file ? file : "?");

	free(module);
	free(file);
	return function;
}

static struct python_function *function_at(struct python_probes *probes, const struct usdt_hit *hit,
					   uint32_t line)
{
	const struct usdt_value *file = &hit->values[FILE_ARGUMENT];
	char *key =
		text_format("%s\n%s\n%u %llx", text_of(file), text_of(&hit->values[NAME_ARGUMENT]),
			    line, is_cut(file) ? file->number : 0);
	uint32_t index = text_set_add(&probes->keys, key, probes->places.count);

	if (index == probes->places.count)
		vec_push(&probes->places, { key, define(probes, hit, line) });
	else
		free(key);
	return probes->places.items[index].function;
}

/* It is not known whose hits were lost, so no frame that was open is trusted. */
static void note_losses(struct python_probes *probes, const struct usdt_hit *hit, side_queue *queue)
{
	uint64_t *seen = hit->lost ? table_obtain(&probes->losses, hit->task, sizeof(*seen)) : NULL;
	struct event gap = { hit->time, .kind = EVENT_GAP };

	if (!seen || *seen >= hit->lost)
		return;
	*seen = hit->lost;
	gap.value = catalog_add_text(probes->functions.binaries->catalog,
				     "Python made calls faster than they could be read");
	vec_push(queue, { gap, .task = hit->task, .kind = SIDE_PYTHON });
}

/* A return gives the line that it is on, which says nothing about the function. */
void python_probes_take(struct python_probes *probes, enum python_probe probe,
			const struct usdt_hit *hit, side_queue *queue)
{
	bool enters = probe == PYTHON_ENTRY_PROBE;
	uint32_t line = enters ? (uint32_t)hit->values[LINE_ARGUMENT].number ?: 1 : 0;

	note_losses(probes, hit, queue);
	vec_push(queue, { { hit->time, .kind = enters ? EVENT_ENTRY : EVENT_EXIT },
			  .task = hit->task,
			  .kind = SIDE_PYTHON,
			  .python = function_at(probes, hit, line) });
}
