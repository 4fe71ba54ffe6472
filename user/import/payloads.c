#include "user/import/payloads.h"

#include <inttypes.h>
#include <math.h>

#include "user/base/text.h"
#include "user/import/symbols.h"
#include "user/symbols/demangle.h"

#define ITEM_ALIGNMENT 4
#define LONGEST_TEXT 16384 /* that stands for a number */
#define FIRST_COUNTER_ID 100001
#define CPU_ID 100011
#define VARIABLE_ID 100012

static char *extend(char *text, const char *separator, const char *more)
{
	char *longer = text_format("%s%s%s", text, *text ? separator : "", more);

	free(text);
	return longer;
}

/* As uftrace does: a member, or else a sum of members, largest first, and what is left. */
static char *name_number(const struct enumeration *enumeration, int64_t number)
{
	char *text = text_copy(""), *rest;

	vec_each(member, &enumeration->members)
		if ((int64_t)member->value == number)
			return extend(text, "", member->name);
	vec_each(member, &enumeration->members) {
		if ((int64_t)member->value > number || !number || strlen(text) > LONGEST_TEXT)
			continue;
		number = (int64_t)(number - member->value);
		text = extend(text, "|", member->name);
	}
	rest = *text ? text_format("%#" PRIx64, number) : text_format("%" PRId64, number);
	if (number || !*text)
		text = extend(text, "+", rest);
	free(rest);
	return text;
}

static char *name_enumerator(const struct importer *importer, const char *type, int64_t number)
{
	vec_each(enumeration, &importer->enumerations)
		if (!strcmp(enumeration->name, type))
			return name_number(enumeration, number);
	return text_format("%" PRId64, number);
}

/* The x87's format is taken apart by hand, since the reader may run on another processor. */
static double scan_extended(struct scanner *bytes)
{
	double number = (double)scan_fixed(bytes, 8);
	unsigned top = scan_fixed(bytes, 2), exponent = top & 0x7fff;

	number = exponent == 0x7fff ? INFINITY : ldexp(number, (int)exponent - 16383 - 63);
	return top >> 15 ? -number : number;
}

static uint64_t scan_real(struct scanner *bytes)
{
	uint64_t bits;
	uint32_t short_bits;
	float single;
	double real;

	if (scan_left(bytes) == sizeof(real))
		return scan_fixed(bytes, sizeof(real));
	if (scan_left(bytes) == sizeof(single)) {
		short_bits = scan_fixed(bytes, sizeof(single));
		memcpy(&single, &short_bits, sizeof(single));
		real = single;
	} else {
		real = scan_extended(bytes);
	}
	memcpy(&bits, &real, sizeof(bits));
	return bits;
}

static void scan_item(struct importer *importer, struct session *session, uint64_t time,
		      const struct argument *item, struct scanner *data)
{
	static const char letters[] = "diuxocfpsSet";
	bool is_string = item->format == 's' || item->format == 'S';
	size_t size = is_string ? scan_fixed(data, 2) : item->size;
	struct scanner bytes = scan_part(data, size);
	struct value value = { strchr(letters, item->format) - letters, sizeof(uint64_t),
			       item->source == ARGUMENT_INTEGER ? item->index : 0 };
	const char *symbol;
	char *made = NULL;

	scan_part(data, -(size + (is_string ? 2 : 0)) % ITEM_ALIGNMENT);
	if (is_string) {
		value.text = (const char *)bytes.at;
		value.length = scan_left(&bytes);
	} else if (value.format == VALUE_STRUCTURE) {
		made = text_copy(item->type);
		value.number = size;
	} else if (value.format == VALUE_REAL) {
		value.number = scan_real(&bytes);
	} else {
		value.size = size;
		value.number = scan_fixed(&bytes, size);
	}
	if (value.format == VALUE_ENUMERATOR)
		made = name_enumerator(importer, item->type,
				       value.number > UINT32_MAX ? (int64_t)value.number :
								   (int32_t)value.number);
	if (value.format == VALUE_POINTER &&
	    (symbol = session_symbol(importer, session, value.number, time)))
		made = demangle(symbol, DEMANGLE_SIMPLE);
	if (made) {
		value.text = made;
		value.length = strnlen(made, LONGEST_TEXT);
	}
	value_builder_add(&importer->values, &value);
	free(made);
}

static void choose_items(struct importer *importer, uint32_t number, int side)
{
	const struct catalog_function *function = &importer->catalog.functions.items[number];
	struct old_function *old = &importer->functions.items[number];
	char *name = demangle(function->symbol, DEMANGLE_SIMPLE);
	struct subject subject = { name, function->symbol,
				   text_file_name(
					   importer->catalog.modules.items[function->module].path),
				   function->library_call };
	argument_vec known = { 0 }, none = { 0 };

	if (old->known[side])
		arguments_parse(old->known[side], &known, NULL);
	else
		argument_spec_apply(&importer->builtin[side], &subject, &none, &known);
	argument_spec_apply(&importer->asked[side], &subject, &known, &old->layouts[side]);
	if (!old->layouts[side].count)
		argument_spec_apply(&importer->otherwise, &subject, &known, &old->layouts[side]);
	importer_spend(importer, old->layouts[side].capacity * sizeof(struct argument));
	vec_free(&known);
	free(name);
}

void payload_scan_values(struct importer *importer, struct session *session,
			 const struct event *event, struct scanner *data)
{
	struct old_function *function = &importer->functions.items[event->function];
	bool is_exit = event->kind == EVENT_EXIT;

	if (!function->has_layouts) {
		choose_items(importer, event->function, 0);
		choose_items(importer, event->function, 1);
		function->has_layouts = true;
	}
	vec_each(item, &function->layouts[is_exit])
		if ((item->source == ARGUMENT_RESULT) == is_exit)
			scan_item(importer, session, event->time, item, data);
}

static void add_text(struct importer *importer, char *text)
{
	value_builder_add(&importer->values,
			  &(struct value){ VALUE_STRING, 1, .text = text, .length = strlen(text) });
	free(text);
}

/* By id, from FIRST_COUNTER_ID on. */
static const struct counter {
	const char *name, *unit, *fields[3];
	bool is_difference;
} counters[] = {
	{ "proc/statm", "KB", { "vmsize", "vmrss", "shared" } },
	{ "page-fault", "", { "major", "minor" } },
	{ "proc/statm", "KB", { "vmsize", "vmrss", "shared" }, true },
	{ "page-fault", "", { "major", "minor" }, true },
	{ "pmu-cycle", "", { "cycles", "instructions" } },
	{ "pmu-cycle", "", { "cycles", "instructions" }, true },
	{ "pmu-cache", "", { "refers", "misses" } },
	{ "pmu-cache", "", { "refers", "misses" }, true },
	{ "pmu-branch", "", { "branch", "misses" } },
	{ "pmu-branch", "", { "branch", "misses" }, true },
};

static void add_counter(struct importer *importer, const struct counter *counter,
			struct scanner data)
{
	char *details = text_copy("");

	add_text(importer,
		 text_format("%s:%s", counter->is_difference ? "diff" : "read", counter->name));
	for (size_t i = 0; i < ARRAY_SIZE(counter->fields) && counter->fields[i]; i++) {
		char *one = text_format(counter->is_difference ? "%s=%+" PRId64 "%s" :
								 "%s=%" PRId64 "%s",
					counter->fields[i], scan_signed(&data, 8), counter->unit);

		details = extend(details, " ", one);
		free(one);
	}
	add_text(importer, details);
}

const uint8_t *payload_of_instant(struct importer *importer, const char *name, const char *details)
{
	add_text(importer, text_copy(name));
	add_text(importer, text_copy(details));
	return value_builder_finish(&importer->values);
}

void payload_scan_instant(struct importer *importer, uint64_t id, struct scanner data)
{
	uintptr_t probe = (uintptr_t)table_get(&importer->probe_names, id);

	if (id - FIRST_COUNTER_ID < ARRAY_SIZE(counters)) {
		add_counter(importer, &counters[id - FIRST_COUNTER_ID], data);
	} else if (id == CPU_ID) {
		add_text(importer, text_copy("watch:cpu"));
		add_text(importer, text_format("cpu=%" PRId64, scan_signed(&data, 4)));
	} else if (id == VARIABLE_ID) {
		uint64_t address = scan_fixed(&data, 8);

		add_text(importer, text_copy("watch:var"));
		add_text(importer,
			 text_format(
				 "%#" PRIx64 "=%" PRId64, address,
				 scan_signed(&data, scan_left(&data) < 8 ? scan_left(&data) : 8)));
	} else if (probe) {
		add_text(importer, text_copy(importer->catalog.texts.items[probe - 1]));
	} else {
		add_text(importer, text_format("uftrace_event:%" PRIu64, id));
	}
}
