/* Which program each process was running. */
#pragma once

#include "user/model/lookup/history.h"
#include "user/store/catalog.h"

#define NO_IMAGE UINT32_MAX

/* The numbers of the catalog's images, by process id. The caller frees it. */
struct history images_by_process(const struct catalog *catalog);
