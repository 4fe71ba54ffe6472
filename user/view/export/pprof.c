/* The call tree as a profile for pprof, as in proto/profile.proto of its sources. */
#include <errno.h>
#include <sys/param.h>
#include <zlib.h>

#include "user/base/clock.h"
#include "user/base/text.h"
#include "user/model/stats/call_tree.h"
#include "user/view/export/exports.h"
#include "user/view/export/protobuf.h"
#include "user/view/export/string_table.h"
#include "user/view/warnings.h"

/* The numbers of fields, each behind the name of its message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_STRING = 2,

	MAPPING_ID = 1,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,
	LINE_FUNCTION_ID = 1,
	LINE_LINE = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYSTEM_NAME = 3,
	FUNCTION_FILENAME = 4,
	FUNCTION_START_LINE = 5,
};

enum measure {
	CALLS,
	WALL,
	ON_CPU,
	OFF_CPU,
	SAMPLES,
	SAMPLED_CPU,
	MEASURES,
};

static const char *const measures[MEASURES][2] = {
	[CALLS] = { "calls", "count" },	     [WALL] = { "wall", "nanoseconds" },
	[ON_CPU] = { "cpu", "nanoseconds" }, [OFF_CPU] = { "off_cpu", "nanoseconds" },
	[SAMPLES] = { "samples", "count" },  [SAMPLED_CPU] = { "cpu", "nanoseconds" },
};

#define HIDDEN_NAME "(hidden calls)"

/* Each sample spells its stack out, so beyond this depth a recursion is not repeated. */
#define LONGEST_STACK 512

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8
#define BLOCK_SIZE (32 << 10)

struct level {
	uint32_t function;
	bool is_listed;
};

/* A function's id, and its location's, is its number in the catalog plus one. */
struct profile {
	struct trace *trace;
	struct output *output;
	struct call_tree tree;
	struct string_table strings;
	z_stream compressor;
	byte_vec bytes, labels;
	VEC(struct level) path;
	index_vec stack; /* the listed functions of the path */
	uint32_t *times_listed; /* by function */
	bool *is_used; /* by function; the last stands for hidden calls */
	enum measure first_measure, last_measure; /* those of calls, or those of samples */
	bool has_switches;
	bool has_folded;
};

static void compress_bytes(struct profile *profile, int flush)
{
	z_stream *stream = &profile->compressor;
	uint8_t block[BLOCK_SIZE];

	stream->next_in = profile->bytes.items;
	stream->avail_in = profile->bytes.count;
	do {
		stream->next_out = block;
		stream->avail_out = sizeof(block);
		deflate(stream, flush);
		output_bytes(profile->output, (char *)block, sizeof(block) - stream->avail_out);
	} while (!stream->avail_out);
	profile->bytes.count = 0;
}

static void put_string(struct profile *profile, byte_vec *bytes, unsigned field, const char *text)
{
	if (text)
		proto_number(bytes, field, string_table_add(&profile->strings, text));
}

static void put_measure(struct profile *profile, unsigned field, enum measure measure)
{
	size_t type = proto_begin(&profile->bytes, field);

	put_string(profile, &profile->bytes, VALUE_TYPE_TYPE, measures[measure][0]);
	put_string(profile, &profile->bytes, VALUE_TYPE_UNIT, measures[measure][1]);
	proto_end(&profile->bytes, type);
}

static void add_label(struct profile *profile, const char *key, const char *value)
{
	size_t label;

	if (!value || !*value)
		return;
	label = proto_begin(&profile->labels, SAMPLE_LABEL);
	put_string(profile, &profile->labels, LABEL_KEY, key);
	put_string(profile, &profile->labels, LABEL_STRING, value);
	proto_end(&profile->labels, label);
}

/* The stack is the current one, with `leaf` on top unless that is there already. */
static void put_sample(struct profile *profile, uint32_t leaf, const uint64_t values[MEASURES])
{
	byte_vec *bytes = &profile->bytes;
	size_t sample = proto_begin(bytes, PROFILE_SAMPLE);
	size_t list = proto_begin(bytes, SAMPLE_LOCATION_ID);

	profile->is_used[leaf] = true;
	if (!profile->stack.count || *vec_last(&profile->stack) != leaf)
		bytes_put_number(bytes, leaf + 1);
	for (size_t i = profile->stack.count; i--;)
		bytes_put_number(bytes, profile->stack.items[i] + 1);
	proto_end(bytes, list);
	list = proto_begin(bytes, SAMPLE_VALUE);
	for (enum measure i = profile->first_measure; i <= profile->last_measure; i++)
		bytes_put_number(bytes, values[i]);
	proto_end(bytes, list);
	vec_append(bytes, profile->labels.items, profile->labels.count);
	proto_end(bytes, sample);
	if (bytes->count >= BLOCK_SIZE)
		compress_bytes(profile, Z_NO_FLUSH);
}

static void move_to(struct profile *profile, size_t depth, uint32_t function)
{
	bool is_listed;

	while (profile->path.count >= depth && profile->path.count) {
		const struct level *level = &profile->path.items[--profile->path.count];

		profile->times_listed[level->function] -= level->is_listed;
		profile->stack.count -= level->is_listed;
	}
	is_listed = depth <= LONGEST_STACK || !profile->times_listed[function];
	vec_push(&profile->path, { function, is_listed });
	profile->times_listed[function] += is_listed;
	profile->has_folded |= !is_listed;
	if (is_listed)
		vec_push(&profile->stack, function);
}

static uint64_t cpu_time(const struct profile *profile, uint64_t not_waiting, uint64_t unknown)
{
	return profile->has_switches && not_waiting > unknown ? not_waiting - unknown : 0;
}

/*
 * A wait is a frame, as in `report`, but its off_cpu value goes to the function that waited. What
 * the filters hide gets a frame too, since pprof's totals are sums of self times.
 */
static void put_node(struct profile *profile, const struct call_node *node, bool is_outermost)
{
	const struct call_node *nodes = profile->tree.nodes.items;
	bool is_wait = trace_is_wait(profile->trace, node->function);
	uint64_t shown = node->self, waiting = is_wait && is_outermost ? node->self : 0;
	uint64_t short_waiting = is_wait ? 0 : MIN(node->short_waiting, node->self);
	uint64_t hidden, hidden_waiting;

	for (uint32_t i = node->first_child; i; i = nodes[i].next_sibling) {
		shown += nodes[i].total;
		waiting += trace_is_wait(profile->trace, nodes[i].function) ? nodes[i].self : 0;
	}
	put_sample(
		profile, node->function,
		(uint64_t[MEASURES]){
			node->calls, node->self,
			is_wait ? 0 : cpu_time(profile, node->self - short_waiting, node->unknown),
			waiting + short_waiting });
	hidden = node->total > shown ? node->total - shown : 0;
	hidden_waiting = MIN(node->hidden_waiting + node->hidden_short_waiting, hidden);
	if (hidden)
		put_sample(profile, profile->trace->catalog->functions.count,
			   (uint64_t[MEASURES]){
				   0, hidden,
				   cpu_time(profile, hidden - hidden_waiting, node->hidden_unknown),
				   hidden_waiting });
}

/* The samples that are in no shown callee are shared out between it and the hidden ones by time. */
static void put_sampled_node(struct profile *profile, const struct call_node *node)
{
	const struct call_node *nodes = profile->tree.nodes.items;
	uint64_t samples = node->calls, time = node->total, own;

	for (uint32_t i = node->first_child; i; i = nodes[i].next_sibling) {
		samples -= nodes[i].calls;
		time -= nodes[i].total;
	}
	own = time ? (uint64_t)((double)samples * ((double)node->self / (double)time) + 0.5) :
		     samples;
	if (own || node->self)
		put_sample(profile, node->function,
			   (uint64_t[MEASURES]){ [SAMPLES] = own, node->self });
	if (time > node->self)
		put_sample(profile, profile->trace->catalog->functions.count,
			   (uint64_t[MEASURES]){ [SAMPLES] = samples - own, time - node->self });
	profile->is_used[node->function] = true;
}

static void put_image(struct profile *profile, uint32_t root)
{
	const struct catalog *catalog = profile->trace->catalog;
	uint32_t image = profile->tree.nodes.items[root].function;
	size_t depth = 0;

	profile->labels.count = 0;
	add_label(profile, "host", catalog_fact(catalog, "hostname"));
	add_label(profile, "program", text_file_name(trace_image_program(profile->trace, image)));
	for (uint32_t i = root;
	     !profile->output->error && (i = call_tree_next(&profile->tree, root, i, &depth));) {
		move_to(profile, depth, profile->tree.nodes.items[i].function);
		if (profile->trace->sampled)
			put_sampled_node(profile, &profile->tree.nodes.items[i]);
		else
			put_node(profile, &profile->tree.nodes.items[i], depth == 1);
	}
}

static void put_function(struct profile *profile, uint32_t number)
{
	struct trace *trace = profile->trace;
	bool is_real = number < trace->first_wait;
	const struct catalog_function *function =
		is_real ? &trace->catalog->functions.items[number] : NULL;
	const char *name =
		number < trace->catalog->functions.count ? trace_name(trace, number) : HIDDEN_NAME;
	struct detail source = { NULL };
	byte_vec *bytes = &profile->bytes;
	size_t message = proto_begin(bytes, PROFILE_FUNCTION), line;

	if (is_real)
		source = details_find(trace->details, number, DETAIL_SOURCE);
	proto_number(bytes, FUNCTION_ID, number + 1);
	put_string(profile, bytes, FUNCTION_NAME, name);
	/* pprof takes two equal names for a sign that it should demangle them, in its own way. */
	if (is_real && strcmp(function->symbol, name) != 0)
		put_string(profile, bytes, FUNCTION_SYSTEM_NAME, function->symbol);
	put_string(profile, bytes, FUNCTION_FILENAME, source.text);
	proto_number(bytes, FUNCTION_START_LINE, source.number);
	proto_end(bytes, message);

	message = proto_begin(bytes, PROFILE_LOCATION);
	proto_number(bytes, LOCATION_ID, number + 1);
	if (is_real) {
		proto_number(bytes, LOCATION_MAPPING_ID, function->module + 1);
		proto_number(bytes, LOCATION_ADDRESS, function->address);
	}
	line = proto_begin(bytes, LOCATION_LINE);
	proto_number(bytes, LINE_FUNCTION_ID, number + 1);
	proto_number(bytes, LINE_LINE, source.number);
	proto_end(bytes, line);
	proto_end(bytes, message);
}

/* Addresses are those in the file, so that every run of a build has the same. */
static void put_mapping(struct profile *profile, const struct catalog_module *module)
{
	const struct catalog *catalog = profile->trace->catalog;
	byte_vec *bytes = &profile->bytes;
	size_t message = proto_begin(bytes, PROFILE_MAPPING);

	proto_number(bytes, MAPPING_ID, module - catalog->modules.items + 1);
	proto_number(bytes, MAPPING_MEMORY_LIMIT, 1ULL << 47);
	put_string(profile, bytes, MAPPING_FILENAME, module->path);
	put_string(profile, bytes, MAPPING_BUILD_ID, module->build_id);
	proto_number(bytes, MAPPING_HAS_FUNCTIONS, true);
	proto_end(bytes, message);
}

/* pprof takes the first mapping for the program's. */
static void put_symbols(struct profile *profile)
{
	const struct catalog *catalog = profile->trace->catalog;
	const char *program = trace_program(profile->trace);
	bool *has_functions = allocate_array(bool, catalog->modules.count);

	for (uint32_t i = 0; i <= catalog->functions.count; i++) {
		if (!profile->is_used[i])
			continue;
		put_function(profile, i);
		if (i < profile->trace->first_wait)
			has_functions[catalog->functions.items[i].module] = true;
	}
	vec_each(module, &catalog->modules)
		if (!strcmp(module->path, program))
			put_mapping(profile, module);
	vec_each(module, &catalog->modules)
		if (strcmp(module->path, program) != 0 &&
		    has_functions[module - catalog->modules.items])
			put_mapping(profile, module);
	free(has_functions);
}

static void put_times(struct profile *profile)
{
	const struct catalog *catalog = profile->trace->catalog;
	uint64_t date = catalog_number(catalog, PROPERTY_DATE);

	if (date)
		proto_number(&profile->bytes, PROFILE_TIME, date * SECOND);
	proto_number(&profile->bytes, PROFILE_DURATION, catalog_number(catalog, PROPERTY_ELAPSED));
}

static void put_comments(struct profile *profile, const struct findings *findings)
{
	text_list warnings = { 0 };

	warnings_gather(&warnings, profile->trace, findings);
	if (profile->has_folded)
		warnings_add(&warnings, "below %d levels, a stack names each function only once",
			     LONGEST_STACK);
	warnings_add_kind(&warnings, profile->trace);
	vec_each(warning, &warnings)
		put_string(profile, &profile->bytes, PROFILE_COMMENT, *warning);
	text_list_free(&warnings);
}

static void put_measures(struct profile *profile)
{
	const struct trace *sampled = profile->trace->sampled;
	enum measure chief = sampled ? SAMPLED_CPU : WALL;

	profile->first_measure = sampled ? SAMPLES : CALLS;
	profile->last_measure = sampled ? SAMPLED_CPU : OFF_CPU;
	for (enum measure i = profile->first_measure; i <= profile->last_measure; i++)
		put_measure(profile, PROFILE_SAMPLE_TYPE, i);
	put_string(profile, &profile->bytes, PROFILE_DEFAULT_SAMPLE_TYPE, measures[chief][0]);
	put_measure(profile, PROFILE_PERIOD_TYPE, chief);
	proto_number(&profile->bytes, PROFILE_PERIOD,
		     sampled ? catalog_number(sampled->catalog, PROPERTY_SAMPLE_PERIOD) : 1);
}

static void put_profile(struct profile *profile, const struct findings *findings)
{
	const struct call_node *nodes = profile->tree.nodes.items;

	string_table_add(&profile->strings, "");
	put_measures(profile);
	put_times(profile);
	for (uint32_t root = nodes[NO_NODE].first_child; root; root = nodes[root].next_sibling)
		put_image(profile, root);
	put_symbols(profile);
	put_comments(profile, findings);
	vec_each(text, &profile->strings.texts)
		proto_text(&profile->bytes, PROFILE_STRING_TABLE, *text);
	compress_bytes(profile, Z_FINISH);
}

static void show(struct trace *trace, const struct view_request *request __attribute__((unused)),
		 struct output *output, struct findings *findings)
{
	struct profile profile = { trace, output };

	if (deflateInit2(&profile.compressor, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
		output->error = ENOMEM;
		return;
	}
	profile.times_listed = allocate_array(uint32_t, trace->catalog->functions.count);
	profile.is_used = allocate_array(bool, trace->catalog->functions.count + 1);
	findings->lower_bounds = call_tree_build(
		&profile.tree, NULL, trace,
		&(struct call_tree_request){
			.by_image = true, .coverage = trace->sampled ? NULL : &findings->waits });
	findings->is_empty = !profile.tree.nodes.items[NO_NODE].first_child;
	findings->hides_marks = true;
	if (!trace->sampled)
		wait_coverage_find(&findings->waits, trace);
	profile.has_switches = findings->waits.has_switches;
	put_profile(&profile, findings);
	deflateEnd(&profile.compressor);
	call_tree_free(&profile.tree);
	string_table_free(&profile.strings);
	vec_free(&profile.bytes);
	vec_free(&profile.labels);
	vec_free(&profile.path);
	vec_free(&profile.stack);
	free(profile.times_listed);
	free(profile.is_used);
}

const struct view pprof_view = { NULL, show };
