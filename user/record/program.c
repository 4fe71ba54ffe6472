#include "user/record/program.h"

#include <fcntl.h>

#include "user/base/error.h"
#include "user/record/launch.h"

int program_open(struct binaries *binaries, const char *name, char **path, struct binary **binary)
{
	int status = launch_find(name, path), fd;
	char *real;

	if (status)
		return status;
	fd = open(*path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot read %s", *path);
	real = realpath(*path, NULL);
	status = binaries_open(binaries, fd, real ?: *path, true, binary);
	free(real);
	return status;
}
