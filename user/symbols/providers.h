/* Which library a module expects each of its imports from. */
#pragma once

#include "user/symbols/module.h"

typedef void provider_visitor(void *context, const char *symbol, const char *library);

/*
 * Visits the imports whose library follows from the module alone: those with a version, and the
 * others if just one of the needed libraries has no versions.
 */
void providers_visit(const struct module *module, provider_visitor *visit, void *context);
