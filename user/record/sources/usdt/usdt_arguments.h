/* The arguments of a USDT probe: where they are read from, and how they are shown. */
#pragma once

#include "bpf/usdt_abi.h"
#include "user/symbols/usdt.h"

struct usdt_arguments {
	struct usdt_layout layout;
	struct {
		bool is_signed, is_real;
		uint8_t shift;
	} types[USDT_ARGUMENTS];
};

/* An operand that is not understood will be shown as `?`. */
void usdt_arguments_parse(const struct module *module, const struct usdt_site *site,
			  struct usdt_arguments *arguments);

/* The like of `arg1=-3, arg2=0x402004 "text"`, to be freed. The module is loaded at `bias`. */
char *usdt_arguments_describe(const struct usdt_arguments *arguments,
			      const struct usdt_value *values, const struct module *module,
			      uint64_t bias);
