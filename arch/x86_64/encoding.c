#include "arch/x86_64/encoding.h"

#include <string.h>

static bool within(uint8_t value, uint8_t first, uint8_t last)
{
	return value >= first && value <= last;
}

static bool take_prefix(uint8_t byte, struct encoding *encoding)
{
	switch (byte) {
	case 0x66:
		encoding->narrow = true;
		return true;
	case 0xf2:
	case 0xf3:
		encoding->repeated = true;
		return true;
	case 0x3e:
		encoding->no_track = true;
		__attribute__((fallthrough));
	case 0x26:
	case 0x2e:
	case 0x36:
	case 0xf0:
		encoding->refused_prefix = true;
		return true;
	case 0x64:
	case 0x65:
	case 0x67:
		return true;
	default:
		if (within(byte, 0x48, 0x4f))
			encoding->wide = true;
		return within(byte, 0x40, 0x4f);
	}
}

static bool has_modrm(uint8_t map, uint8_t op)
{
	if (map == 0)
		return (op < 0x40 && (op & 7) < 4) || op == 0x63 || op == 0x69 || op == 0x6b ||
		       within(op, 0x80, 0x8f) || within(op, 0xc0, 0xc1) || within(op, 0xc6, 0xc7) ||
		       within(op, 0xd0, 0xd3) || within(op, 0xd8, 0xdf) || within(op, 0xf6, 0xf7) ||
		       op >= 0xfe;
	if (map == 1)
		return !(within(op, 0x05, 0x0b) || op == 0x0e || within(op, 0x30, 0x37) ||
			 op == 0x77 || within(op, 0x80, 0x8f) || within(op, 0xa0, 0xa2) ||
			 within(op, 0xa8, 0xaa) || within(op, 0xc8, 0xcf));
	return true;
}

/* Reads the escape bytes or vector prefix at `code`, and returns how many there are. */
static size_t take_map(const uint8_t *code, struct encoding *encoding, bool *vector)
{
	*vector = code[0] == 0xc4 || code[0] == 0xc5 || code[0] == 0x62;
	if (*vector) {
		encoding->map = code[0] == 0xc5 ? 1 : code[1] & 7;
		return code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : 4;
	}
	if (code[0] != 0x0f)
		return 0;
	encoding->map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
	return encoding->map == 1 ? 1 : 2;
}

static size_t take_modrm(const uint8_t *code, struct encoding *encoding)
{
	uint8_t mode = code[0] >> 6;
	bool indexed = mode != 3 && (code[0] & 7) == 4;

	encoding->modrm = code[0];
	if (mode == 1)
		encoding->displacement_size = 1;
	else if (mode == 2 || (mode == 0 && (code[indexed] & 7) == 5))
		encoding->displacement_size = 4;
	return 1 + indexed;
}

/* Capstone 4 lacks the shadow-stack and protection-key instructions, among others. */
static bool is_newer_than_capstone(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode, modrm = encoding->modrm;

	if (encoding->map != 1)
		return encoding->map == 2 && op >= 0xc8 && op != 0xf0 && op != 0xf1;
	return (op == 0x1e && modrm != 0xfa) || (op == 0x01 && (modrm >> 3 & 7) == 5) ||
	       (op == 0xae && encoding->repeated && (modrm >> 3 & 7) >= 4);
}

bool encoding_parse(const uint8_t *code, size_t size, struct encoding *encoding)
{
	uint8_t padded[32] = { 0 };
	size_t at = 0;
	bool vector;

	memcpy(padded, code, size);
	*encoding = (struct encoding){ 0 };
	while (at < size && take_prefix(padded[at], encoding))
		at++;
	encoding->prefix_count = at;
	at += take_map(padded + at, encoding, &vector);
	encoding->opcode = padded[at++];
	if (vector ? encoding->map != 1 || encoding->opcode != 0x77 :
		     has_modrm(encoding->map, encoding->opcode))
		at += take_modrm(padded + at, encoding);
	encoding->shape_length = at;
	if (vector || is_newer_than_capstone(encoding)) {
		uint8_t op = encoding->opcode;
		bool immediate = encoding->map == 3 ||
				 (encoding->map == 1 &&
				  (within(op, 0x70, 0x73) || op == 0xc2 || within(op, 0xc4, 0xc6)));

		encoding->known_length = at + encoding->displacement_size + immediate;
	}
	return at <= size && !(vector && !encoding->map);
}

bool encoding_repeats(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode;

	return encoding->repeated && !encoding->map &&
	       (within(op, 0xa4, 0xa7) || within(op, 0xaa, 0xaf) || within(op, 0x6c, 0x6f));
}

static bool is_direct_transfer(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode;

	if (encoding->map)
		return encoding->map == 1 && within(op, 0x80, 0x8f);
	return within(op, 0x70, 0x7f) || op == 0xe8 || op == 0xe9 || op == 0xeb;
}

/*
 * The everyday instructions, which every kernel steps correctly. The kernel accepts more, but
 * stepping shows through in some (pushf) and others have had faults (mov to ss, xbegin).
 */
static bool can_step(const struct encoding *encoding)
{
	uint8_t op = encoding->opcode, extension = encoding->modrm >> 3 & 7;

	if (encoding->map == 1)
		return within(op, 0x10, 0x1f) || within(op, 0x28, 0x2f) || within(op, 0x40, 0x76) ||
		       within(op, 0x7e, 0x7f) || within(op, 0x90, 0x9f) || within(op, 0xa3, 0xa5) ||
		       op == 0xaf || within(op, 0xb6, 0xb8) || within(op, 0xba, 0xc6) ||
		       within(op, 0xc8, 0xfe);
	if (encoding->map)
		return false;
	if (op == 0xff)
		return extension != 3 && extension != 5;
	if (op == 0xc6 || op == 0xc7)
		return extension == 0;
	return (op < 0x40 && (op & 7) < 6) || within(op, 0x50, 0x5f) || op == 0x63 ||
	       within(op, 0x68, 0x6b) || within(op, 0x80, 0x8b) || op == 0x8d ||
	       within(op, 0x98, 0x99) || within(op, 0xa8, 0xa9) || within(op, 0xb0, 0xc3) ||
	       op == 0xc9 || within(op, 0xd0, 0xd3) || within(op, 0xd8, 0xdf) ||
	       within(op, 0xf6, 0xf7) || op == 0xfe;
}

enum probe_class encoding_probe_class(const struct encoding *encoding, const uint8_t *code,
				      size_t length)
{
	uint8_t op = encoding->opcode;

	if (encoding->refused_prefix)
		return PROBE_REFUSED;
	if (is_direct_transfer(encoding))
		return encoding->narrow ? PROBE_REFUSED : PROBE_EMULATED;
	if (!encoding->map && within(op, 0x50, 0x57) &&
	    (length == 1 || (length == 2 && code[0] == 0x41)))
		return PROBE_EMULATED;
	if (!encoding->map && op == 0x90 && (length == 1 || (length == 2 && encoding->narrow)))
		return PROBE_EMULATED;
	/*
	 * Some kernels turn a probed five-byte nop into a call, which overwrites the red zone and
	 * makes a system call that a seccomp filter may not know.
	 */
	if (encoding->map == 1 && op == 0x1f)
		return length == 5 ? PROBE_REFUSED : PROBE_WIDE_NOP;
	return can_step(encoding) ? PROBE_STEPPED : PROBE_REFUSED;
}
