/* A payload has no length and no types, so the items that uftrace chose must be chosen again. */
#pragma once

#include "user/import/importer.h"

/* The two that scan leave their values in the importer's builder. */
void payload_scan_values(struct importer *importer, struct session *session,
			 const struct event *event, struct scanner *data);
const uint8_t *payload_of_instant(struct importer *importer, const char *name, const char *details);
void payload_scan_instant(struct importer *importer, uint64_t id, struct scanner data);
