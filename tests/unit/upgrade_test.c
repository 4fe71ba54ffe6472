/* What formats 1 and 2 say in English becomes what format 3 stores typed. */
#include "tests/unit/recordings.h"
#include "user/store/catalog_upgrade.h"

static void assert_property(const struct catalog *catalog, size_t index,
			    struct catalog_property expected)
{
	const struct catalog_property *property = &catalog->properties.items[index];

	assert_int_equal(property->kind, expected.kind);
	assert_int_equal(property->number, expected.number);
	assert_int_equal(property->end, expected.end);
	assert_string_equal(property->text, expected.text ?: "");
}

TEST(test_each_old_fact_becomes_its_property)
{
	static const struct {
		const char *name, *value;
		struct catalog_property property;
	} cases[] = {
		{ "elapsed time", "12.000000345 sec", { PROPERTY_ELAPSED, 12000000345 } },
		{ "lost events", "77", { PROPERTY_LOST_EVENTS, 77 } },
		{ "lost samples", "5", { PROPERTY_LOST_SAMPLES, 5 } },
		{ "sample period", "500000 ns", { PROPERTY_SAMPLE_PERIOD, 500000 } },
		{ "sample segment",
		  "0x1000-0x12cd /opt/a b",
		  { PROPERTY_SAMPLE_SEGMENT, 0x1000, 0x12cd, "/opt/a b" } },
		{ "dropped",
		  "f<a, b>, at 3.000000040 (about 9 calls a second)",
		  { PROPERTY_DROPPED_FUNCTION, 3000000040, 0, "f<a, b>" } },
		{ "dropped",
		  "g, from the start (about 9 calls a second)",
		  { PROPERTY_DROPPED_FUNCTION, 0, 0, "g" } },
		{ "dropped",
		  "all waits, at 0.000000050 (about 9 waits a second)",
		  { PROPERTY_DROPPED_WAITS, 50 } },
		{ "waits left out", "all", { PROPERTY_NO_WAITS, 1 } },
		{ "engine", "none", { PROPERTY_NO_ENGINE, 1 } },
		{ "engine", "uftrace", { PROPERTY_IMPORTED, 1 } },
	};
	struct catalog catalog = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		catalog_add_fact(&catalog, cases[i].name, "%s", cases[i].value);
	catalog_add_fact(&catalog, "dropped",
			 "the kernel's frames, at 1.0 (about 9 calls a second)");
	catalog_add_fact(&catalog, "dropped",
			 "the marks of exceptions, at 1.0 (about 9 hits a second)");
	catalog_add_fact(&catalog, "waits left out", "pre-emptions");
	catalog_add_fact(&catalog, "engine", "bpf");
	catalog_upgrade(&catalog);
	assert_int_equal(catalog.properties.count, ARRAY_SIZE(cases));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_property(&catalog, i, cases[i].property);
	catalog_free(&catalog);
}

static uint64_t date_in(const char *zone)
{
	struct catalog catalog = { 0 };
	uint64_t date;

	catalog_add_fact(&catalog, "recorded on", "Fri Jan  2 09:00:01 1970");
	if (zone)
		catalog_add_fact(&catalog, "time zone", "%s", zone);
	catalog_upgrade(&catalog);
	date = catalog_number(&catalog, PROPERTY_DATE);
	catalog_free(&catalog);
	return date;
}

TEST(test_an_old_date_is_in_its_own_zone_or_else_in_the_readers)
{
	setenv("TZ", "CET-1", true);
	assert_int_equal(date_in("+0900"), 24 * 3600 + 1);
	assert_int_equal(date_in(NULL), (24 + 8) * 3600 + 1);
}

TEST(test_no_text_of_a_new_recording_is_parsed)
{
	struct catalog_property segment = { PROPERTY_SAMPLE_SEGMENT, 1, UINT64_MAX, "/bin/true" };
	struct catalog catalog = { 0 };
	event_vec events = parse_script(&catalog, "1>f 2<"), read;
	struct reader *reader;
	int fd;

	vec_push(&events, { 3, .value = catalog_add_text(&catalog, "the overhead budget dropped f"),
			    .kind = EVENT_GAP });
	vec_push(&events, { 4, .value = catalog_add_text(&catalog, "in other words"),
			    .kind = EVENT_GAP, .manner = GAP_BUDGET });
	catalog_add_fact(&catalog, "lost events", "9");
	catalog_add_property(&catalog, segment);
	fd = record_interleaved(&catalog, &events, 1, &(uint64_t){ 0 }, 10);
	reader = open_reader(fd);
	read = read_task(reader, 0);
	assert_events_equal(&read, &events);
	assert_int_equal(reader_catalog(reader)->properties.count, 1);
	assert_property(reader_catalog(reader), 0, segment);
	vec_free(&read);
	vec_free(&events);
	reader_free(reader);
	catalog_free(&catalog);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_old_fact_becomes_its_property),
		cmocka_unit_test(test_an_old_date_is_in_its_own_zone_or_else_in_the_readers),
		cmocka_unit_test(test_no_text_of_a_new_recording_is_parsed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
