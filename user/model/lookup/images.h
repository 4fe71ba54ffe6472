/* Which program each process was running. */
#pragma once

#include "user/store/catalog.h"

#define NO_IMAGE UINT32_MAX

struct images;

/* The catalog must not grow afterwards. */
struct images *images_create(const struct catalog *catalog);
void images_free(struct images *images);

/* The number of an image in the catalog, or NO_IMAGE if that does not say. */
uint32_t images_find(const struct images *images, uint32_t process, uint64_t time);
