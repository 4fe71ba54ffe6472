/* The payload of a catalog chunk: the items that were added since the chunk before. */
#pragma once

#include "user/base/bytes.h"
#include "user/store/catalog.h"
#include "user/store/limits.h"

#define CATALOG_SECTIONS 10

/* How many items of each kind have been written. */
struct catalog_progress {
	size_t counts[CATALOG_SECTIONS];
	size_t memory; /* that a reader needs for them */
};

/* The state of reading a file's catalog chunks. */
struct catalog_scan {
	bool is_limited;
	size_t invented; /* placeholders for the items of missing chunks */
	size_t memory;
	enum limit passed;
};

/* The progress after writing all of this catalog. */
struct catalog_progress catalog_progress_of(const struct catalog *catalog);

/* The limit that the items so far have passed, if any. */
enum limit catalog_progress_check(const struct catalog_progress *progress);

/*
 * Appends the next items, though not always all of them. Returns false if there are none. A name
 * that is too long is cut, and ends in `...`.
 */
bool catalog_chunk_put(byte_vec *payload, const struct catalog *catalog,
		       struct catalog_progress *progress);

/*
 * Adds an untrusted chunk's items, with printable text. Returns whether the payload was sound to
 * its end, and within the limits; in either case every number in the catalog refers to an item in
 * it.
 */
bool catalog_chunk_scan(const byte_vec *payload, struct catalog *catalog,
			struct catalog_scan *scan);
