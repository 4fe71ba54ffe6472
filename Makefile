# make        builds build/uktrace
# make demo   installs what is missing, builds, and traces an example
# make test   installs what is missing and runs the tests
# make test-matrix  repeats scenarios with other compilers, flags and inputs
# make test-soak    runs the long ones
# make test-guests  runs some on Debian's kernels, under QEMU
# make lint   runs the format, lint, layer and type checks
# make bench  measures uktrace beside its peers
#
# tools/make/ has the other targets, such as install, deb and fuzz, and the build's switches.
# PYTEST_OPTIONS='-k fiber' and BENCH_OPTIONS='lua --rounds=3' choose what is run.

.DEFAULT_GOAL = all
BUILD ?= build

# These set variables that the rules below need. The other files there add targets.
SETTING_FILES = $(wildcard tools/make/cross.mk) tools/make/switches.mk
include $(SETTING_FILES)

ARCH ?= $(shell uname -m)
CLANG ?= clang
# Ubuntu's may be a wrapper that works only if the running kernel's tools are installed.
BPFTOOL ?= $(or $(shell for tool in bpftool /usr/sbin/bpftool /usr/lib/linux-tools/*/bpftool; do \
	$$tool version >/dev/null 2>&1 && echo $$tool && break; done),bpftool)
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
WERROR ?=

# Of a distribution's flags, only these suit the BPF programs and the runtime.
PATH_MAPS = $(filter -ffile-prefix-map=% -fdebug-prefix-map=%,$(CFLAGS))
comma = ,
LINKER_OPTIONS = $(filter -Wl$(comma)%,$(LDFLAGS))

PIE_OPTION := $(if $(filter __PIE__,$(shell $(CC) -dM -E -x c /dev/null 2>&1)),,-fPIE)
WARNINGS = -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers $(WERROR)
C_OPTIONS = -std=gnu11 -D_GNU_SOURCE -I. -isystem $(BUILD) $(WARNINGS)
BPF_OPTIONS = -target bpf -mcpu=v3 -O2 -g -I. -Wall -Wextra $(WERROR) $(PATH_MAPS) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch) \
	-DARCH_REGISTERS='"arch/$(ARCH)/registers.bpf.h"'
# The runtime runs inside any program: no library, no vector register, and none of its CFLAGS.
RUNTIME_OPTIONS = $(C_OPTIONS) -O2 -g -fPIC -ffreestanding -fno-stack-protector $(PATH_MAPS) \
	-mgeneral-regs-only -fvisibility=hidden -DARCH_MACHINE='"arch/$(ARCH)/runtime/machine.h"'
# clang would call memset() in it, and cannot assemble its unwind information.
RUNTIME_CC ?= $(if $(findstring clang,$(shell $(CC) --version)),$(CROSS_COMPILE)gcc,$(CC))
# aarch64 has a decoder of its own, and needs Capstone only to print instructions.
DECODER = $(if $(filter x86_64,$(ARCH)),-lZydis,-lcapstone)
LIBRARIES = -lbpf -ldw -lelf $(DECODER) -liberty -lpcre2-8 -ltraceevent -lzstd -lz -pthread \
	$(call package_answer,WITH_NCURSES,--libs ncursesw)

SOURCES := $(wildcard arch/$(ARCH)/*.c) $(filter-out $(if $(call is_on,WITH_NCURSES),,user/view/tui/%), \
	$(sort $(shell find user -name "*.c")))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES = $(wildcard bpf/*.bpf.c bpf/*/*.bpf.c)
BPF_OBJECTS = $(BPF_SOURCES:%.c=$(BUILD)/%.o)
RUNTIME_SOURCES = $(wildcard mcount-compat/*.c mcount-compat/python/*.c)
HOOKS = arch/$(ARCH)/runtime/hooks.o
RUNTIME_OBJECTS = $(addprefix $(BUILD)/,$(RUNTIME_SOURCES:.c=.o) $(HOOKS))
# The runtime once more, as uktrace carries it and maps it into a process: with no thread storage.
INJECTED_SOURCES = $(wildcard mcount-compat/injected/*.c)
INJECTED_OBJECTS = $(addprefix $(BUILD)/injected/,$(HOOKS) $(patsubst %.c,%.o,$(INJECTED_SOURCES) \
	$(filter-out %/start.c,$(wildcard mcount-compat/*.c))))
UNIT_SOURCES = $(wildcard tests/unit/*.c)
UNITS = $(UNIT_SOURCES:%.c=$(BUILD)/%)
SKELETON = $(BUILD)/uktrace.skel.h
JOBS = -j$(shell nproc)
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CI)
# Tests the build in $1, with the variables in $2. Root's files go in a folder that is the user's.
pytest = mkdir -p $(BUILD)/programs && $(AS_ROOT) env UKTRACE_BUILD=$(abspath $1) \
	UKTRACE_PROGRAMS=$(abspath $(BUILD))/programs $2 $(PYTHON) -B -m pytest

.PHONY: all units demo test test-matrix test-soak test-guests lint tidy bench clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/uktrace $(BUILD)/libuktrace.so

$(BUILD)/libuktrace.so: $(RUNTIME_OBJECTS)
	$(RUNTIME_CC) -shared -nostdlib $(LINKER_OPTIONS) -Wl,-z,initfirst,-z,now,-z,relro,-z,defs -o $@ $^

$(BUILD)/mcount-compat/%.o: mcount-compat/%.c
	@mkdir -p $(@D)
	$(RUNTIME_CC) $(RUNTIME_OPTIONS) -MD -MP -c -o $@ $<

$(BUILD)/%.o: %.S
	@mkdir -p $(@D)
	$(RUNTIME_CC) -I. -g $(PATH_MAPS) -MD -MP -c -o $@ $<

$(BUILD)/injected.so: $(INJECTED_OBJECTS)
	$(RUNTIME_CC) -shared -nostdlib -s -Wl,-Bsymbolic,-z,defs,-z,norelro,--eh-frame-hdr \
		-Wl,-e,injected_entry -o $@ $^

$(BUILD)/injected/%.o: %.c
	@mkdir -p $(@D)
	$(RUNTIME_CC) $(RUNTIME_OPTIONS) -DINJECTED -MD -MP -c -o $@ $<

$(BUILD)/injected/%.o: %.S
	@mkdir -p $(@D)
	$(RUNTIME_CC) -I. -DINJECTED -MD -MP -c -o $@ $<

$(BUILD)/uktrace: $(OBJECTS)
	$(CC) $(CFLAGS) $(if $(call is_on,STATIC_BUILD),-static-pie,-pie) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c | $(SKELETON) $(BUILD)/usdt.skel.h $(BUILD)/fence.skel.h $(CONFIG)
	@mkdir -p $(@D)
	$(CC) $(C_OPTIONS) $(PIE_OPTION) $(CPPFLAGS) $(CFLAGS) $(LAST_OPTIONS) -MD -MP -c -o $@ $<

# Link-time optimisation does not see the symbols that assembly defines, or that the linker wraps.
$(BUILD)/user/view/export/web.o $(BUILD)/user/base/static_link.o: private LAST_OPTIONS = -fno-lto
$(BUILD)/user/record/injection/image.o: private LAST_OPTIONS = -fno-lto -Wa,-I$(BUILD)
$(BUILD)/user/record/injection/image.o: $(BUILD)/injected.so
$(BUILD)/user/view/export/web.o: $(wildcard user/view/web/*)

$(BUILD)/%.bpf.o: %.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_OPTIONS) -MD -MP -c -o $@ $<

$(SKELETON): $(patsubst %.c,$(BUILD)/%.o,$(wildcard bpf/*.bpf.c))
	$(BPFTOOL) gen object $(BUILD)/uktrace.bpf $^
	echo '// NOLINTBEGIN' > $@
	$(BPFTOOL) gen skeleton $(BUILD)/uktrace.bpf name programs >> $@
	echo '// NOLINTEND' >> $@

$(BUILD)/usdt.skel.h: $(BUILD)/bpf/usdt/probe.bpf.o
$(BUILD)/fence.skel.h: $(BUILD)/bpf/fence/fence.bpf.o
$(BUILD)/usdt.skel.h $(BUILD)/fence.skel.h: $(BUILD)/%.skel.h:
	$(BPFTOOL) gen object $(BUILD)/$*.bpf $^
	echo '// NOLINTBEGIN' > $@
	$(BPFTOOL) gen skeleton $(BUILD)/$*.bpf name $*_programs >> $@
	echo '// NOLINTEND' >> $@

$(BUILD)/user/record/sources/usdt/usdt_source.o: $(BUILD)/usdt.skel.h
$(BUILD)/user/record/host/bpf/fence.o: $(BUILD)/fence.skel.h
$(BUILD)/user/record/sources/syscalls/syscalls.o: $(BUILD)/syscall_list.h

$(BUILD)/syscall_list.h:
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -dM -include asm/unistd.h -x c /dev/null -o $@.macros
	sed -n '/syscalls \|specific/!s/^#define __NR_\([a-z0-9_]*\) .*/SYSCALL(\1)/p' $@.macros > $@

units: $(UNITS)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(filter-out $(BUILD)/user/cli/%,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES) -lcmocka

demo:
	@tools/install-packages build
	$(MAKE) $(JOBS) all
	$(CC) -O2 -o $(BUILD)/example tools/examples/words.c
	$(AS_ROOT) $(BUILD)/uktrace --no-pager $(BUILD)/example

test: MARKS = not (matrix or soak)
test-matrix: MARKS = matrix and not soak
test-soak: MARKS = soak
test test-matrix test-soak:
	@tools/install-packages build test
	$(MAKE) $(JOBS) all units
	$(call pytest,$(BUILD)) tests -m '$(MARKS)' $(PYTEST_OPTIONS)

test-guests:
	@tools/install-packages build test guests
	@tools/install-packages clangs
	$(MAKE) $(JOBS) all
	$(call pytest,$(BUILD)) tests/guests --numprocesses=$(shell nproc) --dist=loadgroup \
		$(PYTEST_OPTIONS)

lint:
	@tools/install-packages build test lint
	$(MAKE) $(JOBS) -k BUILD=$(BUILD)/lint WERROR=-Werror CFLAGS=-O2 all units tidy
	find arch bpf mcount-compat tests tools user vmlinux -name '*.[ch]' -o -name '*.cc' | \
		xargs clang-format --dry-run --Werror
	$(PYTHON) tools/check_layers.py
	NODE_PATH=/usr/share/nodejs eslint --format=unix user/view/web
	shellcheck .ci/run tools/debian-chroot tools/fetch-source tools/guests/init \
		tools/install-packages tools/packaging/check tools/packaging/debian/postrm
	shellcheck -s bash tools/reference/shells/uktrace.bash
	$(PYTHON) -m flake8 tests tools
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy tools

TIDY_PROGRAMS = $(wildcard tests/programs/*.c tests/programs/*.cc tests/cases/*.c \
	tests/cases/*.cc tests/faults/*.c tests/faults/*.cc \
	tools/examples/*.c tools/workloads/*.c)

tidy: $(patsubst %,$(BUILD)/%.tidy,$(SOURCES) $(BPF_SOURCES) $(RUNTIME_SOURCES) \
	$(INJECTED_SOURCES) $(UNIT_SOURCES) $(TIDY_PROGRAMS))

$(BUILD)/%.bpf.c.tidy: %.bpf.c $(BUILD)/%.bpf.o .clang-tidy
	clang-tidy --quiet $< -- $(BPF_OPTIONS) 2>$@.log && touch $@

$(TIDY_PROGRAMS:%=$(BUILD)/%.tidy): $(BUILD)/%.tidy: % tests/programs/.clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet --config-file=tests/programs/.clang-tidy $< -- \
		-I. -Wno-unknown-attributes 2>$@.log && touch $@

$(BUILD)/mcount-compat/injected/%.c.tidy: mcount-compat/injected/%.c $(BUILD)/injected.so .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(RUNTIME_OPTIONS) -DINJECTED 2>$@.log && touch $@

$(BUILD)/mcount-compat/%.c.tidy: mcount-compat/%.c $(BUILD)/mcount-compat/%.o .clang-tidy
	clang-tidy --quiet $< -- $(RUNTIME_OPTIONS) 2>$@.log && touch $@

$(BUILD)/%.c.tidy: %.c $(BUILD)/%.o .clang-tidy
	clang-tidy --quiet $< -- $(C_OPTIONS) 2>$@.log && touch $@

bench:
	@tools/install-packages build test
	$(MAKE) $(JOBS) all
	$(AS_ROOT) $(PYTHON) -B tools/bench.py $(BUILD) $(BENCH_OPTIONS)

clean:
	rm -rf $(BUILD)

include $(filter-out $(SETTING_FILES),$(wildcard tools/make/*.mk))

-include $(OBJECTS:.o=.d) $(RUNTIME_OBJECTS:.o=.d) $(INJECTED_OBJECTS:.o=.d) \
	$(BPF_OBJECTS:.o=.d) $(UNITS:=.d)
