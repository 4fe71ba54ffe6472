# make CROSS_COMPILE=aarch64-linux-gnu- [SYSROOT=FOLDER] builds for another processor. Without a
# sysroot, the compiler finds the libraries itself. See docs/installing.md.

ifneq ($(CROSS_COMPILE),)
TRIPLET := $(shell $(CROSS_COMPILE)gcc -dumpmachine)
$(if $(TRIPLET),,$(error $(CROSS_COMPILE)gcc does not run; install it, or correct CROSS_COMPILE))
$(if $(SYSROOT),$(if $(wildcard $(SYSROOT)/usr/include),, \
	$(error SYSROOT=$(SYSROOT) has no usr/include; tools/sysroot.py makes one that does)))

ARCH ?= $(firstword $(subst -, ,$(TRIPLET)))
ROOT = $(if $(SYSROOT),$(abspath $(SYSROOT)))
ROOT_OPTION = $(if $(SYSROOT),--sysroot=$(ROOT))
ifeq ($(origin CC),default)
CC = $(CROSS_COMPILE)gcc
endif
override CC += $(ROOT_OPTION)
PKG_CONFIG ?= PKG_CONFIG_SYSROOT_DIR=$(ROOT) \
	PKG_CONFIG_LIBDIR=$(ROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(ROOT)/usr/share/pkgconfig pkg-config

# The BPF programs and clang-tidy must read the other processor's headers too.
$(BUILD)/%.bpf.o $(BUILD)/%.bpf.c.tidy: private BPF_OPTIONS += $(ROOT_OPTION) \
	-idirafter $(ROOT)/usr/include/$(TRIPLET)
$(BUILD)/%.tidy: private C_OPTIONS += --target=$(TRIPLET) $(ROOT_OPTION)
endif

# The runtime has no libgcc to choose its atomic instructions, and x18 may hold a shadow stack.
$(BUILD)/mcount-compat/% $(BUILD)/injected/%: private RUNTIME_OPTIONS += \
	$(if $(filter aarch64,$(ARCH)),-mno-outline-atomics -ffixed-x18)
