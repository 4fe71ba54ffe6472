#include "user/import/facts.h"

#include <errno.h>
#include <sys/wait.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/spec/amounts.h"
#include "user/store/catalog_upgrade.h"
#include "user/symbols/demangle.h"

#define MAGIC "Ftrace!"
#define VERSION 4
#define LITTLE_ENDIAN_ORDER 1
#define CLASS_64 2

#define FEATURE_KERNEL (1 << 2)
#define FEATURE_ESTIMATES (1 << 11)

/* Lines that become facts, with a text behind their values. */
static const struct {
	const char *key, *fact, *suffix;
} plain_facts[] = {
	{ "exename:", "exe image", "" },
	{ "build_id:", "build id", "" },
	{ "cmdline:", "cmdline", "" },
	{ "cpuinfo:desc=", "cpu info", "" },
	{ "meminfo:", "memory info", "" },
	{ "osinfo:kernel=", "kernel version", "" },
	{ "osinfo:hostname=", "hostname", "" },
	{ "osinfo:distro=", "distro", "" },
	{ "usageinfo:ctxsw=", "context switch", "" },
	{ "usageinfo:maxrss=", "max rss", " KB" },
	{ "usageinfo:pagefault=", "page fault", "" },
	{ "usageinfo:iops=", "disk iops", "" },
	{ "loadinfo:", "system load", " (1 / 5 / 15 min)" },
	{ "record_date:", "recorded on", "" },
	{ "elapsed_time:", "elapsed time", "" },
	{ "pattern_type:", "pattern", "" },
	{ "uftrace_version:", "program version", "" },
};

static char *behind(char *line, const char *key)
{
	return text_starts_with(line, key) ? line + strlen(key) : NULL;
}

static void add_exit_status(struct catalog *catalog, int status)
{
	if (WIFSIGNALED(status))
		catalog_add_fact(catalog, "exit status", "terminated by signal: %d (%s)",
				 WTERMSIG(status), strsignal(WTERMSIG(status)));
	else if (WIFEXITED(status))
		catalog_add_fact(catalog, "exit status", "exited with code: %d",
				 WEXITSTATUS(status));
}

static void take_fact(struct importer *importer, void *system_time, char *line)
{
	struct catalog *catalog = &importer->catalog;
	char *value;

	importer_spend(importer, OBJECT_COST + strlen(line));
	for (size_t i = 0; i < ARRAY_SIZE(plain_facts); i++)
		if ((value = behind(line, plain_facts[i].key)))
			catalog_add_fact(catalog, plain_facts[i].fact, "%s%s", value,
					 plain_facts[i].suffix);
	if ((value = behind(line, "exit_status:")))
		add_exit_status(catalog, (int)strtol(value, NULL, 10));
	if ((value = behind(line, "cpuinfo:nr_cpus=")))
		catalog_add_fact(catalog, "number of cpus", "%.*s(online / possible)",
				 (int)strcspn(value, "("), value);
	if ((value = behind(line, "usageinfo:systime=")))
		*(double *)system_time = strtod(value, NULL);
	if ((value = behind(line, "usageinfo:usrtime=")))
		catalog_add_fact(catalog, "cpu time", "%.3f / %.3f sec (sys / user)",
				 *(double *)system_time, strtod(value, NULL));
}

/*
 * uftrace skips a rule that it cannot parse, and so recorded nothing for it. It demangles a pattern
 * too, so that `_Znwm` stands for every `operator new`.
 */
static void add_rules(struct importer *importer, struct argument_spec *spec, char *list,
		      enum matching matching)
{
	while (list && importer_spend(importer, OBJECT_COST + strcspn(list, ";") * ITEM_COST)) {
		char *items = strsep(&list, ";"),
		     *name = demangle(strsep(&items, "@"), DEMANGLE_SIMPLE);
		char *rule = text_format("%s%s%s", name, items ? "@" : "", items ?: "");

		if (!argument_spec_add(spec, rule, matching) && vec_last(&spec->patterns)->regex)
			importer_spend(importer, regex_size(vec_last(&spec->patterns)->regex));
		free(rule);
		free(name);
	}
}

static void take_rules(struct importer *importer, void *context, char *line)
{
	enum matching matching = *(enum matching *)context;

	if (!strcmp(line, "auto-args:1") && !importer->otherwise.patterns.count)
		argument_spec_add(&importer->otherwise, ".", MATCH_REGEX);
	if (!behind(line, "argspec:lines="))
		add_rules(importer, &importer->asked[0], behind(line, "argspec:"), matching);
	add_rules(importer, &importer->asked[1], behind(line, "retspec:"), matching);
	add_rules(importer, &importer->builtin[0], behind(line, "argauto:"), MATCH_REGEX);
	add_rules(importer, &importer->builtin[1], behind(line, "retauto:"), MATCH_REGEX);
	enumerations_add(importer, behind(line, "enumauto:") ?: "");
}

static void take_default_options(struct importer *importer, void *context __attribute__((unused)),
				 char *line)
{
	char *time = strstr(line, "-t ");

	if (!time)
		return;
	time += strlen("-t ");
	time[strcspn(time, " ")] = 0;
	parse_duration(time, &importer->shortest);
}

static int read_header(struct importer *importer, struct scanner *file)
{
	struct scanner magic = scan_part(file, sizeof(MAGIC));
	uint64_t version = scan_fixed(file, 4), size = scan_fixed(file, 2);
	uint64_t order = scan_fixed(file, 1), class = scan_fixed(file, 1),
		 features = scan_fixed(file, 8);

	if (file->overrun || memcmp(magic.at, MAGIC, sizeof(MAGIC)) != 0)
		return fail(
			EISDIR,
			"%s is a directory, but no recording of uftrace's; give a file made by `uktrace record`",
			importer->folder);
	if (order != LITTLE_ENDIAN_ORDER || class != CLASS_64 || version != VERSION)
		return fail(
			ENOTSUP,
			"%s is not version %d of a 64-bit little-endian recording; read it with uftrace",
			importer->folder, VERSION);
	scan_part(file, size - (file->at - magic.at));
	importer->has_kernel_files = features & FEATURE_KERNEL;
	if (features & FEATURE_ESTIMATES)
		notice("%s was recorded with -e, so its returns and durations are uftrace's estimates",
		       importer->folder);
	return 0;
}

int facts_read(struct importer *importer)
{
	struct scanner whole = old_file_map(importer->folder, "info"), file = whole;
	enum matching matching = MATCH_REGEX;
	double system_time = 0;
	int status = read_header(importer, &file);

	if (!status) {
		old_lines_each(importer, file, take_fact, &system_time);
		if (!strcmp(catalog_fact(&importer->catalog, "pattern") ?: "", "glob"))
			matching = MATCH_GLOB;
		old_lines_each(importer, file, take_rules, &matching);
		old_file_each_line(importer, importer->folder, "default.opts", take_default_options,
				   NULL);
		catalog_add_fact(&importer->catalog, "engine", "uftrace");
		catalog_upgrade(&importer->catalog);
	}
	old_file_unmap(whole);
	return status;
}
