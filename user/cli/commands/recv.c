#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/error.h"
#include "user/base/folder.h"
#include "user/base/text.h"
#include "user/cli/commands/run.h"
#include "user/transport/protocol.h"
#include "user/transport/receiver.h"

/* Returns a descriptor, or a negative errno with no description. */
static int make_folder(const char *path)
{
	char *for_parent = text_copy(path), *for_name = text_copy(path);
	int parent = folder_open(dirname(for_parent)), status = parent;

	if (parent >= 0) {
		status = mkdirat(parent, basename(for_name), 0755) ? -errno : 0;
		close(parent);
	}
	free(for_parent);
	free(for_name);
	return status ?: folder_open(path);
}

static int enter_folder(const char *path)
{
	int folder = folder_open(path), status;

	if (folder == -ENOENT)
		folder = make_folder(path);
	status = folder < 0 ? folder : (fchdir(folder) || access(".", W_OK) ? -errno : 0);
	if (folder >= 0)
		close(folder);
	if (status)
		return fail(-status, "cannot receive into %s: %s; name a writable folder with -d",
			    path, folder_trouble(status));
	return 0;
}

int recv_run(struct options *options)
{
	const struct storage_spec *spec = &options->storage;
	struct receiver_request request = { spec->listen, spec->port ?: DEFAULT_PORT, spec->command,
					    spec->max_size };

	signal(SIGCHLD, SIG_DFL);
	return command_conclude(enter_folder(options->recording ?: ".") ?: receiver_run(&request),
				0);
}
