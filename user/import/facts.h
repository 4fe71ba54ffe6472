/* Reads the `info` file and `default.opts`. */
#pragma once

#include "user/import/importer.h"

int facts_read(struct importer *importer);
