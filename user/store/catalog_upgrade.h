/*
 * Formats 1 and 2, and uftrace's `info` file, have only English where format 3 has typed values.
 * This is the one place that parses it. Its wording is history, so it never follows the recorder's.
 */
#pragma once

#include "user/store/catalog.h"
#include "user/store/event.h"

#define FIRST_TYPED_VERSION 3

/* Adds the properties that the catalog's facts stand for. Call it once, after the last fact. */
void catalog_upgrade(struct catalog *catalog);

/* The manner of a gap with this reason. */
enum gap_manner catalog_upgrade_gap(const char *reason);
