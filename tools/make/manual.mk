# make manual  writes the manual pages into build/man, and completions into build/completions
#
# They come from the sources, so that this also works for another processor.

MANUAL_SOURCES = tools/manual.py docs/commands.md user/base/version.h \
	$(wildcard tools/reference/*.py tools/reference/shells/* user/cli/*/*.[ch] user/view/*/*.c)

.PHONY: manual

manual: $(BUILD)/man/uktrace.1

$(BUILD)/man/uktrace.1: $(MANUAL_SOURCES)
	rm -rf $(BUILD)/man $(BUILD)/completions
	$(PYTHON) -B tools/manual.py $(BUILD)
