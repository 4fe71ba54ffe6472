/* What the program behind USDT probes shares with the recorder. */
#pragma once

#include <linux/types.h>

#define USDT_RING_BYTES (32 << 20)
#define USDT_MOST_SITES (1 << 16)
#define USDT_ARGUMENTS 12
#define USDT_TEXT_BYTES 119

enum usdt_place {
	USDT_UNKNOWN,
	USDT_SUM, /* of the displacement, the base and the scaled index */
	USDT_MEMORY, /* at that sum */
};

struct usdt_operand {
	__s64 displacement;
	__u8 place, size;
	__u8 base, index, scale;
	__u8 relative; /* the site's address is added */
};

/* Of one site; its number is the probe's cookie. */
struct usdt_layout {
	__u64 count;
	struct usdt_operand operands[USDT_ARGUMENTS];
};

enum usdt_reading {
	USDT_UNREAD,
	USDT_NUMBER,
	USDT_POINTER, /* the text is what it points to, as far as there is room */
};

struct usdt_value {
	__u64 number;
	__u8 reading;
	char text[USDT_TEXT_BYTES];
};

struct usdt_hit {
	__u64 time, ip, sp;
	__u64 lost; /* hits so far, of all tasks */
	__u32 task, site;
	struct usdt_value values[];
};
