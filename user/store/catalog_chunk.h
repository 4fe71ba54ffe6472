/* The payload of a catalog chunk: the items that were added since the chunk before. */
#pragma once

#include "user/base/bytes.h"
#include "user/store/catalog.h"

#define CATALOG_SECTIONS 9

/* How many items of each kind have been written. */
struct catalog_progress {
	size_t counts[CATALOG_SECTIONS];
};

/* That of a catalog which has been written whole. */
struct catalog_progress catalog_progress_of(const struct catalog *catalog);

/* Appends the next items, though not always all of them. Returns false if there are none. */
bool catalog_chunk_put(byte_vec *payload, const struct catalog *catalog,
		       struct catalog_progress *progress);

/*
 * Adds an untrusted chunk's items, with printable text. Items of missing chunks become
 * placeholders, counted in *invented. Returns whether the payload was sound to its end; in either
 * case every number in the catalog refers to an item in it.
 */
bool catalog_chunk_scan(const byte_vec *payload, struct catalog *catalog, size_t *invented);
