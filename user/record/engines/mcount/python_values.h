/* Makes values of what the runtime's Python hook says about arguments and results. */
#pragma once

#include "mcount-compat/abi/python_abi.h"
#include "user/record/sources/python/python_functions.h"

/* These read a message's body, and give a list that is valid until the builder's next, or NULL. */
const uint8_t *python_values_of_call(const struct python_function *function, struct scanner body,
				     struct value_builder *builder);
const uint8_t *python_values_of_return(const struct python_function *function, struct scanner body,
				       struct value_builder *builder);
