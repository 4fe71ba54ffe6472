/* The options that take patterns: filters, triggers, patches and values. */
#pragma once

#include "user/cli/options/option_values.h"

option_taker take_only, take_never, take_callers, take_hidden, take_triggers, take_locations;
option_taker take_patch, take_unpatch, take_arguments, take_results;
