/* What the rebuilder knows of a process: which binaries are mapped where. */
#pragma once

#include <sys/stat.h>

#include "user/plan/patch/patches.h"
#include "user/plan/unwinders.h"
#include "user/store/catalog.h"
#include "user/store/event_values/backtraces.h"

/* A file that traced processes run. An engine's own state for it follows in memory. */
struct binary {
	struct module *module;
	struct stat identity;
	bool is_program;
	bool is_runtime; /* it is the tracer's own code, loaded into the process */
	struct plan *plan; /* NULL if nothing in it is traced */
	struct patches patches; /* a C library has some even without a plan */
	struct unwinder unwinder; /* its functions that report the steps of an exception */
	uint32_t catalog_module, first_function;
	struct table definitions; /* a cache for calls.c */
	struct code_places *places; /* a cache for space_name_code() */
};

struct mapping {
	uint64_t start, end, bias, inode;
	struct binary *binary; /* NULL for code that comes from no ELF file */
};

/* The trampolines of a patched module. */
struct area {
	struct binary *binary;
	uint64_t bias;
	uint64_t address, size;
};

typedef VEC(struct area) area_vec;

struct fiber {
	uint64_t top;
	struct stack *stack;
};

struct address_space {
	struct selection *selection;
	struct catalog *catalog;
	const struct return_prober *prober; /* NULL if every return is reported; see returns.h */
	VEC(struct mapping) mappings; /* of code, in address order */
	area_vec areas;
	uint64_t signal_return; /* what its handlers return to, if that is in the vDSO; or 0 */
	uint64_t vdso; /* its address, or 0 */
	struct table places; /* by return address; see returns.h */
	struct table own_exits; /* functions that have probes on their returns, by catalog number */
	VEC(struct fiber) fibers; /* by address */
	bool has_switched; /* a thread has been seen on a fiber */
	bool has_lost_fibers; /* so a fiber may have outer frames that were never seen */
	int64_t variables[MAX_WATCHED_VARIABLES]; /* as last seen */
	unsigned seen_variables;
	bool cancels_threads;
};

/* If an address is in a trampoline, changes it and `sp` to those of the original instruction. */
bool areas_leave_trampoline(const area_vec *areas, uint64_t *address, uint64_t *sp);

const struct mapping *space_mapping(const struct address_space *space, uint64_t address);
uint64_t space_bias(const struct address_space *space, const struct binary *binary);
/* Whether an address is in the tracer's own code. */
bool space_is_runtime(const struct address_space *space, uint64_t address);

/* The binary with code at an address, or NULL. Subtracts its load bias from the address. */
struct binary *space_code_at(const struct address_space *space, uint64_t *address);

/* As `locate` in stack_walk.h. */
struct module *space_locate(void *space, uint64_t address, uint64_t *bias);
/* As space_code_at(), the module with code or data there. */
struct module *space_module_at(const struct address_space *space, uint64_t *address);

/* The symbol of the variable or function at an address, or NULL. */
const char *space_name_data(const struct address_space *space, uint64_t address);

/* With `follows_call`, this names the call before the address. The texts are the binary's. */
struct backtrace_frame space_name_code(const struct address_space *space, uint64_t address,
				       bool follows_call);

/* Its fibers must have been freed. */
void space_free(struct address_space *space);
