# make manual  writes the manual pages into build/man, and completions into build/completions
#
# A small program prints the tables that they come from. CC_FOR_BUILD compiles it for this machine,
# so that this also works in a build for another processor.

CC_FOR_BUILD ?= $(if $(shell command -v cc),cc,$(CLANG))

TABLE_SOURCES = tools/reference/print_tables.c user/view/text/column_tables.c \
	$(addprefix user/cli/options/,command_table.c examples.c option_table.c)
MANUAL_SOURCES = tools/manual.py docs/commands.md \
	$(wildcard tools/reference/*.py tools/reference/shells/*)

.PHONY: manual

manual: $(BUILD)/man/uktrace.1

$(BUILD)/print_tables: $(TABLE_SOURCES) user/base/version.h \
		$(wildcard user/cli/options/*.h user/view/output/*.h user/view/text/column_tables.h)
	@mkdir -p $(@D)
	$(CC_FOR_BUILD) -std=gnu11 -D_GNU_SOURCE -DOPTIONS_WITHOUT_EFFECTS -I. $(WARNINGS) \
		-o $@ $(TABLE_SOURCES)

$(BUILD)/tables.txt: $(BUILD)/print_tables
	$< > $@

$(BUILD)/man/uktrace.1: $(BUILD)/tables.txt $(MANUAL_SOURCES)
	rm -rf $(BUILD)/man $(BUILD)/completions
	$(PYTHON) -B tools/manual.py $(BUILD) $<

tidy: $(BUILD)/tools/reference/print_tables.c.tidy
