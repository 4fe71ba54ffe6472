/*
 * Recordings for tests, from scripts or at random. A script is a list of events, each of which
 * begins with TIME or TIME/OVERHEAD:
 *
 *   >f  +f  *f       an entry: called, inherited, resumed; names that begin with lib are imports
 *   <  <?  <*  <!    an exit: returned, unobserved, suspended, replaced
 *   L3  Gwhy  Nname  three lost records, a gap, a task's new name
 *   O  P  I          a switch: out, out by pre-emption, in
 *   X  D             the task's exit, damage
 */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "user/base/error.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/store/reader.h"
#include "user/store/task_reader.h"
#include "user/store/writer.h"

#define FIRST_TASK_ID 100
#define RANDOM_FUNCTIONS 12

static const char entry_signs[] = ">+*", exit_signs[] = " ?*!", note_signs[] = "  LGNXDOI";

/* SplitMix64, so that a seed gives the same test everywhere. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t bits = *seed += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return (bits ^ bits >> 31) % limit;
}

static inline uint32_t function_named(struct catalog *catalog, const char *name)
{
	uint32_t count = catalog->functions.count;

	if (!catalog->modules.count)
		catalog_add_module(catalog, "/bin/program", "abcd");
	for (uint32_t i = 0; i < count; i++)
		if (!strcmp(catalog->functions.items[i].symbol, name))
			return i;
	return catalog_add_function(catalog, name, 0x1000 + 0x10 * count, 16,
				    text_starts_with(name, "lib"));
}

static inline uint32_t add_task(struct catalog *catalog)
{
	uint32_t number = catalog->tasks.count;

	vec_push(&catalog->tasks,
		 (struct catalog_task){ .id = FIRST_TASK_ID + number,
					.process = FIRST_TASK_ID,
					.name = catalog_add_text(catalog, "program") });
	return number;
}

/* Fills in the functions of exits. */
static inline void append_event(event_vec *events, index_vec *stack, struct event event)
{
	if (event.kind == EVENT_ENTRY)
		vec_push(stack, event.function);
	else if (event.kind == EVENT_EXIT && stack->count)
		event.function = stack->items[--stack->count];
	vec_push(events, event);
}

static inline struct event parse_event(struct catalog *catalog, char *word)
{
	struct event event = { .time = strtoull(word, &word, 10) };

	if (*word == '/')
		event.overhead = strtoull(word + 1, &word, 10);
	if (strchr(entry_signs, *word)) {
		event.manner = strchr(entry_signs, *word) - entry_signs;
		event.function = function_named(catalog, word + 1);
	} else if (*word == '<') {
		event.kind = EVENT_EXIT;
		event.manner = strchr(exit_signs, word[1] ?: ' ') - exit_signs;
	} else if (*word == 'P') {
		event.kind = EVENT_SWITCH_OUT;
		event.manner = SWITCH_PREEMPTED;
	} else {
		event.kind = strchr(note_signs, *word) - note_signs;
		if (word[1])
			event.value = *word == 'L' ? strtoull(word + 1, NULL, 10) :
						     catalog_add_text(catalog, word + 1);
	}
	return event;
}

static inline event_vec parse_script(struct catalog *catalog, const char *script)
{
	char *copy = text_copy(script), *rest = copy;
	event_vec events = { 0 };
	index_vec stack = { 0 };

	for (char *word; (word = strtok_r(rest, " ", &rest));)
		append_event(&events, &stack, parse_event(catalog, word));
	vec_free(&stack);
	free(copy);
	return events;
}

static inline struct event random_event(struct catalog *catalog, uint64_t *seed, size_t depth)
{
	uint64_t choice = random_below(seed, 200);
	bool unusual = !random_below(seed, 30);
	char name[] = "liba";

	if (choice < 2)
		return (struct event){ .kind = choice ? EVENT_TASK_NAME : EVENT_GAP,
				       .value = catalog_add_text(catalog,
								 unusual ? "odd" : "even") };
	if (choice == 2)
		return (struct event){ .kind = EVENT_LOST,
				       .value = random_below(seed, UINT64_MAX) };
	if (depth && choice < 92 + depth)
		return (struct event){ .kind = EVENT_EXIT,
				       .manner = unusual ? random_below(seed, 4) : EXIT_RETURNED };
	choice = random_below(seed, RANDOM_FUNCTIONS);
	name[3] += choice;
	return (struct event){ .function = function_named(catalog, choice < 9 ? name + 3 : name),
			       .manner = unusual ? ENTRY_RESUMED : ENTRY_CALLED };
}

/* Functions a to i, and the library calls libj to libl. */
static inline event_vec random_events(struct catalog *catalog, uint64_t *seed, size_t count)
{
	uint64_t time = 1000, overhead = 0;
	event_vec events = { 0 };
	index_vec stack = { 0 };

	while (events.count < count) {
		struct event event = random_event(catalog, seed, stack.count);

		event.time = time += random_below(seed, 100);
		event.overhead = overhead += random_below(seed, 60);
		append_event(&events, &stack, event);
	}
	vec_free(&stack);
	return events;
}

static inline void collect_event(void *events, const struct event *event)
{
	vec_push((event_vec *)events, *event);
}

static inline void put_events(struct event_sink sink, const event_vec *events)
{
	vec_each(event, events)
		sink.put(sink.context, event);
}

static inline bool events_equal(const struct event *a, const struct event *b)
{
	return a->time == b->time && a->overhead == b->overhead && a->value == b->value &&
	       a->function == b->function && a->kind == b->kind && a->manner == b->manner &&
	       a->hidden == b->hidden;
}

static inline void assert_events_equal(const event_vec *actual, const event_vec *expected)
{
	size_t first_difference = 0;

	while (first_difference < actual->count && first_difference < expected->count &&
	       events_equal(&actual->items[first_difference], &expected->items[first_difference]))
		first_difference++;
	assert_int_equal(first_difference, expected->count);
	assert_int_equal(actual->count, expected->count);
}

/* The promises of event.h, and that every number is in the catalog. */
static inline void assert_well_formed(const event_vec *events, const struct catalog *catalog)
{
	index_vec stack = { 0 };

	vec_each(event, events) {
		assert_true(event == events->items || event->time >= event[-1].time);
		assert_true(event->kind <= EVENT_TOPIC_INSTANT);
		if (event->kind == EVENT_ENTRY) {
			assert_true(event->function < catalog->functions.count);
			vec_push(&stack, event->function);
		} else if (event->kind == EVENT_EXIT) {
			assert_true(stack.count && stack.items[--stack.count] == event->function);
		} else if (event->kind == EVENT_GAP || event->kind == EVENT_TASK_NAME) {
			assert_true(event->value < catalog->texts.count);
		}
	}
	vec_free(&stack);
}

static inline int empty_file(void)
{
	int fd = memfd_create("test", MFD_CLOEXEC);

	assert_true(fd >= 0);
	return fd;
}

/* Followed by a NUL, which is not counted. */
static inline byte_vec contents_of(int fd)
{
	byte_vec bytes = { 0 };

	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	assert_int_equal(file_read_rest(fd, &bytes), 0);
	vec_push(&bytes, 0);
	bytes.count--;
	return bytes;
}

/* A complete recording with a task for each script. Frees the catalog. */
static inline int record_scripts(struct catalog *catalog, const char *const *scripts)
{
	int fd = empty_file();
	struct writer *writer = writer_create(fd, catalog);

	for (; *scripts; scripts++) {
		event_vec events = parse_script(catalog, *scripts);
		struct task_writer *task = writer_begin_task(writer, add_task(catalog));

		put_events(task_writer_sink(task), &events);
		task_writer_end(task);
		vec_free(&events);
	}
	assert_int_equal(writer_finish(writer), 0);
	catalog_free(catalog);
	return fd;
}

#define SCRIPTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A complete recording of tasks that take turns, flushed about once in `period` events. */
static inline int record_interleaved(struct catalog *catalog, const event_vec *events, size_t count,
				     uint64_t *seed, uint64_t period)
{
	int fd = empty_file();
	struct writer *writer = writer_create(fd, catalog);
	struct task_writer **tasks = allocate_array(struct task_writer *, count);

	for (size_t i = 0; i < count; i++)
		tasks[i] = writer_begin_task(writer, add_task(catalog));
	for (size_t step = 0, running = count; running; step++) {
		for (size_t i = 0; i < count; i++) {
			if (step < events[i].count) {
				struct event_sink sink = task_writer_sink(tasks[i]);

				sink.put(sink.context, &events[i].items[step]);
			} else if (step == events[i].count) {
				task_writer_end(tasks[i]);
				running--;
			}
			if (!random_below(seed, period))
				assert_int_equal(writer_flush(writer), 0);
		}
	}
	catalog_add_fact(catalog, "exit status", "exited with code: 0");
	assert_int_equal(writer_finish(writer), 0);
	free(tasks);
	return fd;
}

static inline struct reader *open_reader(int fd)
{
	struct reader *reader = NULL;

	assert_int_equal(reader_open(fd, "test", &reader), 0);
	return reader;
}

static inline event_vec read_task(struct reader *reader, uint32_t number)
{
	struct task_reader *task = reader_begin_task(reader, number);
	event_vec events = { 0 };

	for (struct event event; task_reader_next(task, &event);)
		vec_push(&events, event);
	task_reader_end(task);
	return events;
}
