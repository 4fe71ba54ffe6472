#include "user/cli/options/storage_options.h"

#include <errno.h>

#include "user/base/error.h"
#include "user/base/text.h"
#include "user/transport/destination.h"

int take_ring(struct options *options, const char *text)
{
	return parse_storage_size("--ring", text, &options->storage.ring_size);
}

int take_max_size(struct options *options, const char *text)
{
	return parse_storage_size("--max-size", text, &options->storage.max_size);
}

int take_slow_calls(struct options *options, const char *list)
{
	char *copy = text_copy(list), *rest = copy;
	int status = 0;

	do
		status = storage_spec_add_slow_call(&options->storage, strsep(&rest, ";"),
						    options->filter.matching);
	while (!status && rest && *rest);
	free(copy);
	return status;
}

int take_host(struct options *options, const char *name)
{
	options->storage.host = name;
	return *name ? 0 : fail(EINVAL, "--host needs a name or an address");
}

int take_port(struct options *options, const char *text)
{
	options->storage.port = text;
	if (!*text || text[strspn(text, "0123456789")] || strtoull(text, NULL, 10) > UINT16_MAX)
		return fail(EINVAL, "bad --port '%s': give a number up to %d", text, UINT16_MAX);
	return 0;
}

int take_listen(struct options *options, const char *address)
{
	options->storage.listen = address;
	if (!*address || *address == '-')
		return fail(EINVAL, "--listen needs an address of this machine, or '*' for all");
	return 0;
}

int storage_options_check(const struct options *options)
{
	const struct storage_spec *spec = &options->storage;
	bool to_output = options->recording && !strcmp(options->recording, STANDARD_STREAM);

	if (spec->slow_functions.count && !spec->ring_size)
		return fail(EINVAL,
			    "--snapshot-on needs a ring to take snapshots of; add --ring 64M, say");
	if (spec->ring_size && spec->max_size && spec->max_size < spec->ring_size)
		return fail(EINVAL, "--max-size has no room for one snapshot of --ring; raise it");
	if (spec->port && !spec->host)
		return fail(EINVAL, "--port says where a receiver listens; add --host");
	if (to_output && spec->host)
		return fail(EINVAL, "-d - and --host exclude each other; give one");
	if (to_output && spec->slow_functions.count)
		return fail(EINVAL, "-d - carries one recording, and --snapshot-on makes several; "
				    "name a file, or use --host");
	if (to_output && options->command->shows_trace)
		return fail(EINVAL, "%s prints on the standard output; use `record -d -`",
			    options->command->name);
	return 0;
}
