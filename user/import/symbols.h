/* Reads the maps, .sym and .dbg files, and finds the function at an address. */
#pragma once

#include "user/import/importer.h"

/* The lookup adds a function to the catalog if it must, and never fails. */
void session_read_map(struct importer *importer, struct session *session);
void session_add_library(struct importer *importer, struct session *session, uint64_t time,
			 uint64_t base, const char *path);
uint32_t session_function(struct importer *importer, struct session *session, uint64_t address,
			  uint64_t time);
const char *session_symbol(struct importer *importer, struct session *session, uint64_t address,
			   uint64_t time);
void symbols_finish(struct importer *importer);
