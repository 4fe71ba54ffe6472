#include "user/view/hints.h"

#include <inttypes.h>

#include "user/base/clock.h"
#include "user/base/shell.h"
#include "user/base/text.h"
#include "user/model/stats/module_times.h"

/* Less time than this is not worth a further command. */
#define NOTABLE_TIME (50 * MILLISECOND)

/*
 * A trace with more entries and exits than this, those of waits too, is not read again for
 * samples.
 */
#define MANY_EVENTS 2000000
#define LONGEST_COMMAND 400

static const struct catalog *recorded_catalog(const struct trace *trace)
{
	return (trace->sampled ?: trace)->catalog;
}

/* A property's `end` as a text's number plus 1. */
static const char *text_at(const struct catalog *catalog, uint64_t number)
{
	return number && number <= catalog->texts.count ? catalog->texts.items[number - 1] : NULL;
}

/* With any text if `text` is NULL. */
static const struct catalog_property *find_property(const struct catalog *catalog,
						    enum property_kind kind, const char *text)
{
	vec_each(property, &catalog->properties)
		if (property->kind == kind && (!text || !strcmp(property->text, text)))
			return property;
	return NULL;
}

static unsigned percent_if_most(struct module_times times)
{
	if (times.longest.time < NOTABLE_TIME || times.longest.time <= times.whole / 2)
		return 0;
	return (unsigned)(100 * (double)times.longest.time / ((double)times.whole + 1) + 0.5);
}

void hints_weigh(struct findings *findings, struct trace *trace,
		 const struct statistics *statistics)
{
	struct module_time unnamed = module_times_unnamed(trace, statistics).longest;
	struct module_times called = module_times_called(trace, statistics);

	findings->hints = (struct hint_findings){ true, unnamed.path,
						  .library_percent = percent_if_most(called) };
	if (unnamed.path) {
		findings->hints.unnamed = unnamed.costliest->name;
		findings->hints.named_caller = unnamed.costliest->named_caller;
	}
	if (findings->hints.library_percent)
		findings->hints.library = called.longest.path;
}

static void note_file(struct findings *findings, const char *path, const char *text)
{
	char *prefix = text_format("%s+0x", text_file_name(path));

	if (!findings->hints.unnamed_file && *path == '/' && strstr(text, prefix))
		findings->hints.unnamed_file = path;
	free(prefix);
}

void hints_note_shown(struct findings *findings, const struct trace *trace, const char *text)
{
	if (!strstr(text, "+0x"))
		return;
	vec_each(module, &trace->catalog->modules)
		note_file(findings, module->path, text);
	vec_each(property, &trace->catalog->properties)
		if (property->kind == PROPERTY_SAMPLE_SEGMENT)
			note_file(findings, property->text, text);
}

/*
 * A command that reads the recording: `words`, with -d if it is needed. If the recording came from
 * a pipe there is no whole command, so the first word is left out.
 */
static char *reading_command(const struct view_request *request, const char *const *words)
{
	char *command = shell_join(words + !request->recording);

	if (request->recording && *request->recording) {
		sentence_add(&command, text_copy(" "));
		sentence_add(&command, shell_join(TEXT_LIST("-d", request->recording)));
	}
	return command;
}

/* A command that records the same program or processes with -P `pattern`; NULL if none is known. */
static char *recording_command(const struct catalog *catalog, const char *pattern)
{
	const struct catalog_property *first = find_property(catalog, PROPERTY_TARGET_WORD, NULL);
	VEC(const char *) words = { 0 };
	char *command;

	if (!first)
		return NULL;
	if (first->number)
		vec_push(&words, "sudo");
	vec_append(&words, TEXT_LIST("uktrace", "record", "-P", pattern), 4);
	vec_each(property, &catalog->properties)
		if (property->kind == PROPERTY_TARGET_WORD)
			vec_push(&words, property->text);
	vec_push(&words, NULL);
	command = shell_join(words.items);
	vec_free(&words);
	if (strlen(command) <= LONGEST_COMMAND)
		return command;
	free(command);
	return NULL;
}

/* Older ones lack the properties, and read as they did. */
static bool can_have_hints(const struct trace *trace)
{
	return reader_version((trace->sampled ?: trace)->reader) >= 3;
}

static bool command_is(const struct view_request *request, const char *const *names)
{
	return request->command && text_in_list(request->command, names);
}

/* Samples in a call that a filter takes out, and does not just hide, would seem to be in none. */
static bool drops_calls(const struct trace *trace)
{
	const struct filter_spec *spec = filter_rules(trace->filter)->spec;

	return spec->shortest || spec->smallest ||
	       filter_spec_actions(spec) & (ACTION_CALLER | ACTION_TIME | ACTION_SIZE);
}

/* The same view, as far as there is one for samples. */
static char *command_for_samples(const struct view_request *request)
{
	const char *name = command_is(request, TEXT_LIST("replay")) ? "graph" : request->command;

	if (command_is(request, TEXT_LIST("html")))
		return reading_command(
			request, TEXT_LIST("uktrace", name, "--samples", "-o", "samples.html"));
	return reading_command(request, TEXT_LIST("uktrace", name, "--samples"));
}

char *hints_point_to_samples(struct trace *trace, const struct view_request *request)
{
	uint64_t outside, whole;
	char *samples, *explain, *hint;
	bool has_calls = trace->counts.events;

	if (trace->sampled || !can_have_hints(trace) || trace->counts.events >= MANY_EVENTS ||
	    drops_calls(trace) ||
	    !command_is(request, TEXT_LIST("report", "graph", "replay", "html", "tui")))
		return NULL;
	whole = module_times_sampled(trace, &outside).whole;
	if (!whole || (has_calls && (outside < NOTABLE_TIME || outside <= whole / 2)))
		return NULL;
	samples = command_for_samples(request);
	explain = reading_command(request, TEXT_LIST("uktrace", "explain"));
	hint = text_format("%s; see `%s` and `%s`",
			   has_calls ? "most of the samples lie outside the traced calls" :
				       "the trace has samples, but no calls",
			   samples, explain);
	free(samples);
	free(explain);
	return hint;
}

/* Debian's own names for the debug packages of glibc and Python are not the automatic ones. */
static char *debian_debug_package(const char *name)
{
	if (!strcmp(name, "libc6") || text_is_any(name, "python3.*", "libpython3.*"))
		return text_format("%.*s-dbg", (int)strcspn(name, "-"), name);
	return text_format("%s-dbgsym", name);
}

static char *debug_package_text(const struct catalog *catalog,
				const struct catalog_property *package)
{
	const char *name = text_at(catalog, package->end) ?: "";
	char *words, *text;

	if (package->number == PACKAGE_RPM)
		return text_format("%.80s-debuginfo", name);
	if (package->number == PACKAGE_DEB)
		return debian_debug_package(name);
	words = shell_join(TEXT_LIST("rpm", "-qf", name));
	text = text_format("the debuginfo package of `%s`", words);
	free(words);
	return text;
}

static const char *debuginfod_of(const char *distribution)
{
	static const char *const servers[][2] = {
		{ "debian", "https://debuginfod.debian.net" },
		{ "ubuntu", "https://debuginfod.ubuntu.com" },
		{ "fedora", "https://debuginfod.fedoraproject.org" },
		{ "centos", "https://debuginfod.centos.org" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
		if (!strcmp(distribution, servers[i][0]))
			return servers[i][1];
	return NULL;
}

/* The recorder looks for debug files on its own host, also for a program in a container. */
static char *way_to_names(const struct catalog *catalog, const char *path)
{
	const struct catalog_property *package = find_property(catalog, PROPERTY_PACKAGE, path);
	const struct catalog_property *system = find_property(catalog, PROPERTY_DISTRIBUTION, NULL);
	const char *server = system ? debuginfod_of(system->text) : NULL;
	bool is_contained = system && system->number;
	char *name, *text;

	if (!package)
		return text_copy("build it with symbols, put its debug file in /usr/lib/debug "
				 "or set DEBUGINFOD_URLS");
	name = debug_package_text(catalog, package);
	text = text_format("%s %s%s or set DEBUGINFOD_URLS%s%s",
			   is_contained ? "unpack" : "install", name,
			   is_contained ? " (the container's) on the host" : "", server ? "=" : "",
			   server ?: "");
	free(name);
	return text;
}

static void point_to_names(text_list *lines, const struct trace *trace,
			   const struct hint_findings *found)
{
	char *way = way_to_names(recorded_catalog(trace), found->unnamed_file);
	char *example = found->named_caller ? text_format(", such as %.80s under %.80s",
							  found->unnamed, found->named_caller) :
					      NULL;

	warnings_add(lines, "%.80s has functions without names%s; %s, and record again",
		     text_file_name(found->unnamed_file), example ?: "", way);
	free(example);
	free(way);
}

/* Samples that are there already are the cheapest look inside. Their own report points further. */
static void point_to_library(text_list *lines, struct trace *trace,
			     const struct view_request *request, struct hint_findings found)
{
	uint64_t outside;
	struct module_times sampled = module_times_sampled(trace->sampled ?: trace, &outside);
	unsigned percent = percent_if_most(sampled);
	bool reads = percent && !trace->sampled && request->recording;
	const char *name;
	char *pattern, *command;

	if (!percent && !found.library)
		return;
	name = text_file_name(percent ? sampled.longest.path : found.library);
	pattern = text_format(".@%s", name);
	command = reads ? reading_command(request, TEXT_LIST("uktrace", "graph", "--samples", "-F",
							     pattern)) :
			  recording_command(recorded_catalog(trace), pattern);
	command = command ?: shell_join(TEXT_LIST("-P", pattern));
	warnings_add(lines, "%u%% of the %stime is in %.80s; `%s` %s inside it",
		     percent ?: found.library_percent, percent ? "sampled " : "", name, command,
		     reads ? "looks" : "traces the calls");
	free(command);
	free(pattern);
}

static void point_to_usdt(text_list *lines, const struct catalog *catalog)
{
	const struct catalog_property *probes = find_property(catalog, PROPERTY_USDT_PROBES, NULL);
	const char *provider = probes ? text_at(catalog, probes->end) : NULL;
	char *command;

	if (!provider)
		return;
	command = shell_join(TEXT_LIST("uktrace", "--list-event", probes->text));
	warnings_add(lines,
		     "%.80s has %" PRIu64
		     " USDT probe%s, which -E %.80s:NAME records; `%s` lists them",
		     text_file_name(probes->text), probes->number, text_plural(probes->number),
		     provider, command);
	free(command);
}

static bool has_library_files(const struct catalog *catalog)
{
	vec_each(detail, &catalog->details)
		if (detail->kind == DETAIL_LIBRARY_FILE)
			return true;
	return false;
}

static struct hint_findings weigh_anew(struct trace *trace)
{
	struct trace_counts counts = trace->counts;
	struct statistics statistics = { 0 };
	struct findings findings = { 0 };

	statistics_gather(&statistics, trace);
	hints_weigh(&findings, trace, &statistics);
	statistics_free(&statistics);
	trace->counts = counts;
	return findings.hints;
}

/* Only the functions that were shown have got their names by now. */
static const char *file_shown_unnamed(const struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	for (size_t i = 0; i < trace->names.count; i++) {
		const char *name = trace->names.names[i].text;

		if (name && symbol_is_unnamed(name))
			return catalog->modules.items[catalog->functions.items[i].module].path;
	}
	return NULL;
}

/* Fills in what the view has not found out by itself. */
static struct hint_findings complete(struct trace *trace, const struct view_request *request,
				     struct hint_findings found)
{
	if (found.is_weighed)
		return found;
	if (trace->sampled)
		return weigh_anew(trace);
	if (!command_is(request, TEXT_LIST("explain"))) {
		found.unnamed_file = file_shown_unnamed(trace);
	} else if (has_library_files(trace->catalog)) {
		struct hint_findings whole = weigh_anew(trace);

		found.library = whole.library;
		found.library_percent = whole.library_percent;
	}
	return found;
}

static void gather_hints(text_list *lines, struct trace *trace, const struct view_request *request,
			 const struct findings *findings)
{
	struct hint_findings found = complete(trace, request, findings->hints);

	if (found.unnamed_file)
		point_to_names(lines, trace, &found);
	if (!command_is(request, TEXT_LIST("report", "explain")) || request->other)
		return;
	point_to_library(lines, trace, request, found);
	point_to_usdt(lines, recorded_catalog(trace));
}

void hints_gather_with_warnings(text_list *lines, struct trace *trace,
				const struct view_request *request, const struct findings *findings)
{
	char *to_samples = request ? hints_point_to_samples(trace, request) : NULL;
	struct findings told = *findings;

	/* A reason for the lack of calls is worth its line only if some were asked for. */
	if (to_samples && !trace->counts.events &&
	    (catalog_number(trace->catalog, PROPERTY_NO_ENGINE) ||
	     !catalog_fact(trace->catalog, "empty")))
		told = (struct findings){ .hides_marks = findings->hides_marks };
	warnings_gather(lines, trace, &told);
	if (to_samples)
		vec_push(lines, to_samples);
	if (request && request->command && can_have_hints(trace) && !findings->is_empty &&
	    !command_is(request, TEXT_LIST("info", "script")))
		gather_hints(lines, trace, request, findings);
}
