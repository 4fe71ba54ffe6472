# make install    copies uktrace, its runtime, manual, completions and examples below PREFIX
# make uninstall  removes them again
# make check      tries out the build, without privilege and without installing packages
#
# A folder that is given without a leading slash lies below PREFIX.

DATADIR ?= share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/uktrace
BASH_COMPLETIONS ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETIONS ?= $(DATADIR)/zsh/site-functions
FISH_COMPLETIONS ?= $(DATADIR)/fish/vendor_completions.d
INSTALL ?= install

man_folder = $(call destination,$(MANDIR))/man1
doc_folder = $(call destination,$(DOCDIR))
bash_file = $(call destination,$(BASH_COMPLETIONS))/uktrace
zsh_file = $(call destination,$(ZSH_COMPLETIONS))/_uktrace
fish_file = $(call destination,$(FISH_COMPLETIONS))/uktrace.fish
DOCUMENTS = LICENSE $(BUILD)/README.md $(wildcard docs/*.*)
EXAMPLES = $(wildcard tools/examples/*.*)

.PHONY: install uninstall check

# Installed, it lies beside the other pages.
$(BUILD)/README.md: README.md
	@mkdir -p $(@D)
	sed 's|](docs/|](|g' $< > $@

install: all manual $(DOCUMENTS)
	$(INSTALL) -D -m 755 -t '$(bin_folder)' $(BUILD)/uktrace
	$(INSTALL) -D -m 644 -t '$(runtime_folder)' $(BUILD)/libuktrace.so
	$(INSTALL) -D -m 644 -t '$(man_folder)' $(BUILD)/man/*.1
	$(INSTALL) -D -m 644 -t '$(doc_folder)' $(DOCUMENTS)
	$(INSTALL) -D -m 644 -t '$(doc_folder)/examples' $(EXAMPLES)
	$(INSTALL) -D -m 644 $(BUILD)/completions/uktrace.bash '$(bash_file)'
	$(INSTALL) -D -m 644 $(BUILD)/completions/_uktrace '$(zsh_file)'
	$(INSTALL) -D -m 644 $(BUILD)/completions/uktrace.fish '$(fish_file)'

uninstall:
	rm -f '$(bin_folder)/uktrace' '$(runtime_folder)/libuktrace.so' \
		'$(man_folder)/uktrace.1' '$(man_folder)'/uktrace-*.1 \
		'$(bash_file)' '$(zsh_file)' '$(fish_file)' \
		$(foreach name,$(notdir $(DOCUMENTS)) $(EXAMPLES:tools/%=%),'$(doc_folder)/$(name)')
	for folder in '$(runtime_folder)' '$(doc_folder)/examples' '$(doc_folder)'; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; \
	done

check: all
	CC='$(CC)' tools/packaging/check $(BUILD)/uktrace
