#include "user/model/stats/interval_samples.h"

void interval_samples_put(struct interval_samples *samples, const struct catalog *catalog,
			  const struct event *event)
{
	struct sample *sample = &samples->sample;
	bool is_innermost = true;
	uint64_t period;

	if (event->kind != EVENT_TOPIC_INSTANT || event->topic != TOPIC_SAMPLE)
		return;
	sample_get(event->values, catalog->texts.count, sample);
	period = sample->period ?: catalog_number(catalog, PROPERTY_SAMPLE_PERIOD);
	samples->count++;
	vec_each(frame, &sample->frames) {
		struct sampled_function *function;

		if (!frame->symbol)
			continue;
		function = table_obtain(&samples->functions, frame->symbol - 1, sizeof(*function));
		function->self += is_innermost ? period : 0;
		function->total += function->last_sample == samples->count ? 0 : period;
		function->last_sample = samples->count;
		is_innermost = false;
	}
}

void interval_samples_clear(struct interval_samples *samples)
{
	table_clear(&samples->functions, free);
	vec_free(&samples->sample.frames);
}
