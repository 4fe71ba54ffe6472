#include "user/model/sample_calls.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/base/error.h"
#include "user/base/text.h"
#include "user/model/task_stream.h"
#include "user/store/event_values/samples.h"
#include "user/store/task_reader.h"
#include "user/store/writer.h"

/* Module numbers of the [kernel] and [cut] pseudo-frames. No text has these numbers. */
#define KERNEL_PLACE UINT32_MAX
#define CUT_PLACE (UINT32_MAX - 1)

/* A damaged period must not make the clock wrap around. */
#define LONGEST_PERIOD (60 * SECOND)

struct converter {
	struct trace *trace;
	struct catalog catalog;
	uint64_t period; /* the recording's */
	struct sample sample;
	VEC(struct sample_frame) stack; /* of that sample, outermost first */
	VEC(struct sample_frame) places; /* each becomes the function of the same number */
	struct table numbers; /* of the places plus 1, by hash; the next key on a clash */
	struct value_builder builder;
	struct event_sink output;
	uint64_t time; /* when the task's last nest ended */
};

static const char *text_of(const struct converter *converter, uint32_t text)
{
	return text && text < CUT_PLACE ? converter->trace->catalog->texts.items[text - 1] : "";
}

static uint32_t number_of(struct converter *converter, struct sample_frame frame)
{
	uint64_t key = text_hash((const char *)&frame, sizeof(frame));

	for (uintptr_t known; (known = (uintptr_t)table_get(&converter->numbers, key)); key++)
		if (!memcmp(&converter->places.items[known - 1], &frame, sizeof(frame)))
			return known - 1;
	vec_push(&converter->places, frame);
	table_put(&converter->numbers, key, (void *)converter->places.count);
	return converter->places.count - 1;
}

/* Returns false if the event is no sample. */
static bool read_stack(struct converter *converter, const struct event *event)
{
	struct sample *sample = &converter->sample;

	if (event->kind != EVENT_TOPIC_INSTANT || event->topic != TOPIC_SAMPLE)
		return false;
	sample_get(event->values, converter->trace->catalog->texts.count, sample);
	converter->stack.count = 0;
	if (sample->is_cut && sample->frames.count)
		vec_push(&converter->stack, { CUT_PLACE });
	for (size_t i = sample->frames.count; i--;)
		vec_push(&converter->stack, sample->frames.items[i]);
	if (sample->in_kernel || !sample->frames.count)
		vec_push(&converter->stack, { sample->in_kernel ? KERNEL_PLACE : 0 });
	return true;
}

static void find_places(void *context, const struct event *event)
{
	struct converter *converter = context;

	if (read_stack(converter, event))
		vec_each(frame, &converter->stack)
			number_of(converter, *frame);
}

static void add_module(struct converter *converter, uint32_t text)
{
	const char *path = text == KERNEL_PLACE ? KERNEL_MODULE : text_of(converter, text);
	const char *build_id = NULL;

	vec_each(module, &converter->trace->catalog->modules)
		if (!strcmp(module->path, path))
			build_id = module->build_id;
	catalog_add_module(&converter->catalog, path, build_id);
}

static void add_function(struct converter *converter, const struct sample_frame *place)
{
	const char *module = text_of(converter, place->module);
	char *name;

	if (place->symbol)
		name = text_copy(text_of(converter, place->symbol));
	else if (place->module >= CUT_PLACE)
		name = text_copy(place->module == CUT_PLACE ? "[cut]" : KERNEL_MODULE);
	else if (*module == '/' && module[1] != '/')
		name = text_format(UNKNOWN_FRAME_PREFIX " in %s]", text_file_name(module));
	else
		name = text_copy(UNKNOWN_FRAME_PREFIX "]");
	catalog_add_function(&converter->catalog, name, place->symbol ? place->address : 0, 0,
			     false);
	free(name);
}

static int compare_places(const void *left, const void *right)
{
	const struct sample_frame *a = left, *b = right;

	return compare_numbers(a->module, b->module) ?: compare_numbers(a->address, b->address);
}

/* A module's functions must follow each other, so the places are sorted and numbered anew. */
static void add_functions(struct converter *converter)
{
	typeof(converter->places) found;

	vec_each(task, &converter->trace->tasks)
		task_stream_run(converter->trace, *task,
				(struct event_sink){ find_places, converter });
	found = converter->places;
	memset(&converter->places, 0, sizeof(found));
	table_clear(&converter->numbers, NULL);
	vec_sort(&found, compare_places);
	vec_each(place, &found) {
		if (place == found.items || place->module != place[-1].module)
			add_module(converter, place->module);
		add_function(converter, place);
		number_of(converter, *place);
	}
	vec_free(&found);
}

/* What is about the calls stays behind. */
static void copy_catalog(struct catalog *copy, const struct trace *trace)
{
	const struct catalog *catalog = trace->catalog;

	vec_each(fact, &catalog->facts)
		catalog_add_fact(copy, fact->name, "%s", fact->value);
	catalog_add_number(copy, PROPERTY_DATE, catalog_number(catalog, PROPERTY_DATE));
	catalog_add_number(copy, PROPERTY_ELAPSED, catalog_number(catalog, PROPERTY_ELAPSED));
	vec_each(task, &catalog->tasks) {
		vec_push(&copy->tasks, *task);
		vec_last(&copy->tasks)->name = catalog_add_text(
			copy, reader_task_name(trace->reader, task - catalog->tasks.items));
	}
	vec_each(image, &catalog->images) {
		vec_push(&copy->images, *image);
		vec_last(&copy->images)->path =
			catalog_add_text(copy, catalog->texts.items[image->path]);
	}
}

static void put(struct converter *converter, struct event event)
{
	event.time = converter->time;
	converter->output.put(converter->output.context, &event);
}

static void put_nest(void *context, const struct event *event)
{
	struct converter *converter = context;
	struct sample *sample = &converter->sample;

	if (!read_stack(converter, event))
		return;
	sample->period = MIN(sample->period ?: converter->period, LONGEST_PERIOD);
	sample->frames.count = 0;
	converter->time = MAX(converter->time, event->time);
	vec_each(frame, &converter->stack)
		put(converter, (struct event){ .kind = EVENT_ENTRY,
					       .function = number_of(converter, *frame) });
	put(converter, (struct event){ .kind = EVENT_TOPIC_INSTANT,
				       .topic = TOPIC_SAMPLE,
				       .values = sample_put(&converter->builder, sample) });
	converter->time += MIN(sample->period, UINT64_MAX - converter->time);
	for (size_t i = converter->stack.count; i--;)
		put(converter,
		    (struct event){ .kind = EVENT_EXIT,
				    .function = number_of(converter, converter->stack.items[i]) });
}

static int convert(struct converter *converter, int fd)
{
	struct trace *trace = converter->trace;
	struct writer *writer;

	copy_catalog(&converter->catalog, trace);
	add_functions(converter);
	writer = writer_create(fd, &converter->catalog);
	vec_each(task, &trace->tasks) {
		struct task_writer *events = writer_begin_task(writer, *task);

		converter->output = task_writer_sink(events);
		converter->time = 0;
		task_stream_run(trace, *task, (struct event_sink){ put_nest, converter });
		task_writer_end(events);
	}
	return writer_finish(writer) ?: reader_check_limits(trace->reader, trace->name);
}

int sample_calls_write(struct trace *trace)
{
	struct converter converter = { trace, .period = catalog_number(trace->catalog,
								       PROPERTY_SAMPLE_PERIOD) };
	int fd = memfd_create("samples", MFD_CLOEXEC), status;

	if (fd < 0)
		return fail_errno("cannot read the samples of %s", trace->name);
	status = convert(&converter, fd);
	catalog_free(&converter.catalog);
	vec_free(&converter.sample.frames);
	vec_free(&converter.stack);
	vec_free(&converter.places);
	table_clear(&converter.numbers, NULL);
	value_builder_free(&converter.builder);
	if (status)
		close(fd);
	return status ?: fd;
}
