# What goes into a build, and where it is installed. Sources read that from <uktrace_config.h>,
# which changes only when a setting does.

PKG_CONFIG ?= pkg-config
SWITCHES = WITH_PYTHON WITH_LUAJIT WITH_NCURSES
CONFIG = $(BUILD)/uktrace_config.h

# `make install` installs what was built, even if the switches are not given again.
ifeq ($(MAKECMDGOALS),install)
$(foreach name,$(SWITCHES),$(eval $(name) ?= \
	$(shell sed -n 's/.* $(name) 0/no/p; s/.* $(name) 1/yes/p' $(CONFIG) 2>/dev/null)))
endif

REFUSED_SWITCHES := $(foreach name,$(SWITCHES),$(if $(filter no,$($(name))),$(name)))

PREFIX ?= /usr/local
BINDIR ?= bin
LIBDIR ?= lib
destination = $(DESTDIR)$(if $(filter /%,$(firstword $1)),,$(PREFIX)/)$1
bin_folder = $(call destination,$(BINDIR))
runtime_folder = $(call destination,$(LIBDIR))/uktrace

# Sets a switch to yes or no. Unless it is given, that depends on whether the headers are there.
define switch
$1_FOUND := $$(if $$(filter no,$$($1)),no,$$(shell $(PKG_CONFIG) --exists $2 && echo yes || echo no))
override $1 := $$(or $$($1),$$($1_FOUND))
$$(if $$(filter yes no,$$($1)),,$$(error $1 is '$$($1)'; it takes yes or no))
$$(if $$(filter $$($1),$$($1_FOUND)),, \
	$$(error $1=yes, but $(PKG_CONFIG) does not find $2; install $3, or give $1=no))
endef

$(eval $(call switch,WITH_PYTHON,python3-embed,libpython3-dev))
$(eval $(call switch,WITH_LUAJIT,luajit,libluajit-5.1-dev))
$(eval $(call switch,WITH_NCURSES,ncursesw,libncurses-dev))

is_on = $(filter yes,$($1))
package_answer = $(if $(call is_on,$1),$(shell $(PKG_CONFIG) $2))
package_headers = $(patsubst -I%,-isystem %,$(call package_answer,$1,--cflags-only-I $2))
PYTHON_VERSION = $(call package_answer,WITH_PYTHON,--modversion python3-embed)
PYTHON_PREFIX = $(call package_answer,WITH_PYTHON,--variable=exec_prefix python3-embed)

# The interpreters are loaded when a script needs one, so only their headers are used here.
$(BUILD)/user/view/script/python.%: private C_OPTIONS += \
	$(call package_headers,WITH_PYTHON,python3-embed)
$(BUILD)/user/view/script/lua.%: private C_OPTIONS += $(call package_headers,WITH_LUAJIT,luajit)
$(BUILD)/user/view/tui/%: private C_OPTIONS += $(call package_headers,WITH_NCURSES,ncursesw)

# Writes its arguments to the target as lines, but leaves a file alone that has them already.
write_lines = mkdir -p $(@D) && lines=$$(printf '%s\n' $1) && \
	{ [ "$$lines" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$lines" > $@; }

# The runtime's folder is given from the executable's, so that an installed tree can be moved.
$(CONFIG): FORCE
	@$(call write_lines, \
		$(foreach name,$(SWITCHES) STATIC_BUILD,'#define $(name) $(if $(call is_on,$(name)),1,0)') \
		'#define PYTHON_VERSION "$(PYTHON_VERSION)"' \
		'#define PYTHON_PREFIX "$(PYTHON_PREFIX)"' \
		'#define RUNTIME_FOLDER "$(shell realpath -m --relative-to='$(bin_folder)' '$(runtime_folder)')"')

.PHONY: FORCE
