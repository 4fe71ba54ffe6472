#include "arch/x86_64/zydis.h"

#include <stdio.h>

static const ZydisDecoder *decoder_for(bool minimal)
{
	static ZydisDecoder decoders[2];
	static bool ready[2];

	if (!ready[minimal]) {
		ZydisDecoderInit(&decoders[minimal], ZYDIS_MACHINE_MODE_LONG_64,
				 ZYDIS_STACK_WIDTH_64);
		ZydisDecoderEnableMode(&decoders[minimal], ZYDIS_DECODER_MODE_MINIMAL, minimal);
		ready[minimal] = true;
	}
	return &decoders[minimal];
}

/* Zydis also knows the first Xeon Phi, whose encodings APX and AVX10 use for other instructions. */
static bool is_xeon_phi(const ZydisDecodedInstruction *insn)
{
	return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	       insn->meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
	       insn->meta.isa_ext == ZYDIS_ISA_EXT_KNCE || insn->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

bool zydis_decode(const uint8_t *code, size_t size, struct decoded *decoded)
{
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder_for(false), code, size, &decoded->insn,
						   decoded->operands)) &&
	       !is_xeon_phi(&decoded->insn);
}

bool zydis_decode_minimal(const uint8_t *code, size_t size, ZydisDecodedInstruction *insn)
{
	return ZYAN_SUCCESS(
		       ZydisDecoderDecodeInstruction(decoder_for(true), NULL, code, size, insn)) &&
	       !is_xeon_phi(insn);
}

uint8_t zydis_register_number(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ?
		       whole - ZYDIS_REGISTER_RAX :
		       NO_REGISTER;
}

bool zydis_has_segment_base(const ZydisDecodedOperand *operand)
{
	return operand->mem.segment == ZYDIS_REGISTER_FS ||
	       operand->mem.segment == ZYDIS_REGISTER_GS;
}

bool zydis_has_prefix(const ZydisDecodedInstruction *insn, uint8_t prefix)
{
	for (int i = 0; i < insn->raw.prefix_count; i++)
		if (insn->raw.prefixes[i].value == prefix)
			return true;
	return false;
}

void arch_disassemble(const uint8_t *code, size_t size, uint64_t address, char *text, size_t room)
{
	ZydisFormatter formatter;
	struct decoded decoded;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	if (!zydis_decode(code, size, &decoded) ||
	    ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &decoded.insn, decoded.operands,
							decoded.insn.operand_count_visible, text,
							room, address, NULL)))
		snprintf(text, room, "?");
}
