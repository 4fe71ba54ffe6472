#include "user/symbols/go.h"

#include <errno.h>

#include "user/base/error.h"

/* Go's linker begins `.go.buildinfo` with these bytes, and aligns it. */
#define MAGIC "\xff Go buildinf:"
#define MAGIC_ALIGNMENT 16

static bool has_magic(const struct module *module)
{
	vec_each(segment, &module->segments) {
		struct scanner bytes = module_bytes(module, segment->address);
		const uint8_t *found =
			segment->writable && scan_left(&bytes) ?
				memmem(bytes.at, scan_left(&bytes), MAGIC, strlen(MAGIC)) :
				NULL;

		if (found && (segment->address + (found - bytes.at)) % MAGIC_ALIGNMENT == 0)
			return true;
	}
	return false;
}

static bool is_go(const struct module *module)
{
	/* The last is gccgo's. */
	static const char *const sections[] = { ".go.buildinfo", ".note.go.buildid", ".gopclntab",
						".go_export" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (module_section(module, sections[i], &header))
			return true;
	return !module_section(module, ".text", &header) && has_magic(module);
}

int go_refuse(const struct module *module)
{
	if (!is_go(module))
		return 0;
	return fail(
		ENOTSUP,
		"%s is written in Go, which is not supported: uktrace cannot follow its moving stacks; use 'go tool trace', or --engine=none --sample",
		module->path);
}
