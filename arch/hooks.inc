/* What every processor's hooks.S shares. That defines LANDING_MARK, through_c and call_hook. */
#include "arch/traits.h"
#include "mcount-compat/abi/injection_abi.h"
#include "mcount-compat/abi/runtime_abi.h"

.macro function name, visibility=hidden
	.globl \name
	.ifc \visibility, hidden
	.hidden \name
	.endif
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
	LANDING_MARK
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro common_entry_points more_stubs:vararg
	through_c runtime_depart, thunks_depart
	through_c runtime_intercept, intercepts_handle
	through_c runtime_values, values_read
	through_c enter_or_leave, records_put_pair

function __cyg_profile_func_enter, public
	call_hook enter_or_leave, HOOK_ENTER
	ret
end __cyg_profile_func_enter

function __cyg_profile_func_exit, public
	call_hook enter_or_leave, HOOK_LEAVE
	ret
end __cyg_profile_func_exit

/* Functions that call these are patched instead, and the C library's would write gmon.out. */
.irp name, mcount, _mcount, __monstartup, monstartup, _mcleanup, moncontrol \more_stubs
function \name, public
	ret
end \name
.endr
.endm

/*
 * A thunk stands in for a return address, which `thunk_targets` holds at a fixed distance from it.
 * To an unwinder it is a frame with that return address. Its frame address lies a word above the
 * stack pointer, since libgcc tells frames apart by those.
 */
#define THUNKS_SIZE (THUNK_COUNT * THUNK_BYTES)
#define DW_CFA_expression 0x10
#define DW_OP_const1s 0x09
#define DW_OP_const2u 0x0a
#define DW_OP_const8u 0x0e
#define DW_OP_dup 0x12
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_breg_rip 0x80
#define DW_OP_breg_x30 0x8e
#define DW_OP_deref_size 0x94

.macro thunk_distances
	.set offset, 0
	.rept THUNK_COUNT
	.long thunk_targets + offset - (. - THUNKS_SIZE), 0
	.set offset, offset + THUNK_BYTES
	.endr
.endm
