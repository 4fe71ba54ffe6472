/* The options that take patterns: filters, triggers, patches and values. */
#pragma once

#include "user/cli/options/option_values.h"

item_taker add_trigger, add_location, add_patch, add_values;
