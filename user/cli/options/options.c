#include "user/cli/options/options.h"

#include "user/cli/options/option_file.h"

void options_free(struct options *options)
{
	free(options->command_line);
	vec_each(words, &options->file_words)
		option_file_free(*words);
	vec_free(&options->file_words);
	vec_free(&options->given);
	vec_each(text, &options->cleared)
		free(*text);
	vec_free(&options->cleared);
	vec_free(&options->observers);
	vec_free(&options->query.task_ids);
	external_events_free(&options->view.external);
	storage_spec_free(&options->storage);
	filter_spec_free(&options->filter);
	vec_free(&options->selection.target.processes);
	patterns_free(&options->selection.functions);
	event_spec_free(&options->selection.events);
	watch_spec_free(&options->selection.watches);
	argument_spec_free(&options->selection.arguments);
	argument_spec_free(&options->selection.results);
}
