#include "user/plan/analysis/call_graph_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "user/base/cache.h"
#include "user/base/file.h"
#include "user/base/text.h"
#include "user/plan/analysis/call_graph_build.h"

/* Raise this whenever a call graph's layout or meaning changes. */
#define CALL_GRAPH_VERSION 13

/* Smaller modules are analysed in a few milliseconds. */
#define WORTH_CACHING (1 << 20)

struct cache_header {
	uint64_t version, fingerprint;
	uint64_t facts, edges, labels, data;
	struct call_graph_summary summary;
	uint64_t checksum;
};

/* Opens the directory, unless someone else could write to it. */
static int open_cache(void)
{
	char *path = cache_path();
	struct stat status;
	int fd;

	if (!path)
		return -1;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	free(path);
	if (fd >= 0 && (fstat(fd, &status) || status.st_uid != geteuid() || status.st_mode & 022)) {
		close(fd);
		return -1;
	}
	return fd;
}

/* One build-id also covers a stripped copy, or a patched one. */
static uint64_t fingerprint(const struct module *module)
{
	uLong contents = 0, functions = 0;

	vec_each(segment, &module->segments)
		contents = crc32_z(contents, module->image + segment->offset, segment->size);
	vec_each(function, &module->functions) {
		uint64_t fields[] = { function->address, function->size, function->flags };

		functions = crc32_z(functions, (const Bytef *)fields, sizeof(fields));
	}
	return (uint64_t)contents << 32 | functions;
}

#define vec_bytes(vec) ((vec)->count * sizeof(*(vec)->items))

#define take_items(vec, body, number)                                                    \
	do {                                                                             \
		struct scanner part = scan_part(body, (number) * sizeof(*(vec)->items)); \
		vec_append(vec, part.at, scan_left(&part) / sizeof(*(vec)->items));      \
	} while (0)

static bool parse(const byte_vec *bytes, const struct cache_header *wanted,
		  struct call_graph *call_graph)
{
	struct scanner body = scanner_over(bytes->items, bytes->count);
	struct cache_header header;

	if (bytes->count < sizeof(header))
		return false;
	memcpy(&header, scan_part(&body, sizeof(header)).at, sizeof(header));
	if (header.version != wanted->version || header.fingerprint != wanted->fingerprint ||
	    header.facts != wanted->facts ||
	    header.checksum != crc32_z(0, body.at, scan_left(&body)))
		return false;
	*call_graph = (struct call_graph){ .summary = header.summary };
	take_items(&call_graph->facts, &body, header.facts);
	take_items(&call_graph->edges, &body, header.edges);
	take_items(&call_graph->labels, &body, header.labels);
	take_items(&call_graph->data, &body, header.data);
	if (!body.overrun && !scan_left(&body) &&
	    vec_last(&call_graph->facts)->first_edge == header.edges)
		return true;
	call_graph_free(call_graph);
	return false;
}

static bool load(int directory, const char *name, const struct cache_header *wanted,
		 struct call_graph *call_graph)
{
	int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	byte_vec bytes = { 0 };
	bool loaded;

	if (fd < 0)
		return false;
	loaded = !file_read_rest(fd, &bytes) && parse(&bytes, wanted, call_graph);
	vec_free(&bytes);
	close(fd);
	return loaded;
}

static void save(int directory, const char *name, struct cache_header header,
		 const struct call_graph *call_graph)
{
	char *draft = text_format("%s.%d", name, getpid());
	int fd = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	byte_vec body = { 0 };

	vec_append(&body, call_graph->facts.items, vec_bytes(&call_graph->facts));
	vec_append(&body, call_graph->edges.items, vec_bytes(&call_graph->edges));
	vec_append(&body, call_graph->labels.items, vec_bytes(&call_graph->labels));
	vec_append(&body, call_graph->data.items, vec_bytes(&call_graph->data));
	header.summary = call_graph->summary;
	header.data = call_graph->data.count;
	header.edges = call_graph->edges.count;
	header.labels = call_graph->labels.count;
	header.checksum = crc32_z(0, body.items, body.count);
	if (fd >= 0) {
		if (file_write(fd, &header, sizeof(header)) ||
		    file_write(fd, body.items, body.count) ||
		    renameat(directory, draft, directory, name))
			unlinkat(directory, draft, 0);
		close(fd);
	}
	vec_free(&body);
	free(draft);
}

static bool is_unchanged(int fd, const struct stat *before)
{
	struct stat now;

	return !fstat(fd, &now) && now.st_size == before->st_size &&
	       !memcmp(&now.st_ctim, &before->st_ctim, sizeof(now.st_ctim));
}

/* Anyone can forge a build-id and a CRC, so each owner's files have call graphs of their own. */
void call_graph_build_cached(struct module *module, struct call_graph *call_graph)
{
	struct cache_header header = { CALL_GRAPH_VERSION, .facts = module->functions.count + 1 };
	struct stat file;
	bool is_worth_it =
		module->size >= WORTH_CACHING && *module->build_id && !fstat(module->fd, &file);
	int directory = is_worth_it ? open_cache() : -1;
	char *name;

	if (directory < 0) {
		call_graph_build(module, call_graph);
		return;
	}
	name = text_format("%s-%u", module->build_id, file.st_uid);
	header.fingerprint = fingerprint(module);
	if (!load(directory, name, &header, call_graph)) {
		call_graph_build(module, call_graph);
		if (is_unchanged(module->fd, &file))
			save(directory, name, header, call_graph);
	}
	free(name);
	close(directory);
}
