# make aarch64  cross-builds $(BUILD)/aarch64/uktrace, against a sysroot of Debian's packages

AARCH64_SYSROOT = $(BUILD)/sysroots/arm64
AARCH64_MAKE = $(MAKE) $(JOBS) CROSS_COMPILE=aarch64-linux-gnu- CC=aarch64-linux-gnu-gcc \
	ARCH=aarch64 SYSROOT=$(AARCH64_SYSROOT) BUILD=$(BUILD)/aarch64

# These include all that only aarch64 has.
AARCH64_TIDIED = $(wildcard arch/aarch64/*.c) mcount-compat/values.c mcount-compat/requests.c \
	bpf/functions.bpf.c

.PHONY: aarch64 aarch64-sysroot lint-aarch64

aarch64-sysroot:
	@tools/install-packages build aarch64
	$(PYTHON) -B tools/sysroot.py arm64 $(AARCH64_SYSROOT)

aarch64: aarch64-sysroot
	+$(AARCH64_MAKE) all

lint-aarch64: aarch64-sysroot
	@tools/install-packages lint
	+$(AARCH64_MAKE) -k WERROR=-Werror $(AARCH64_TIDIED:%=$(BUILD)/aarch64/%.tidy)

test-guests: aarch64
lint: lint-aarch64
