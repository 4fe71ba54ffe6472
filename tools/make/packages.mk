# make dist    writes the sources' archive into build/
# make deb     builds a Debian package from that, in build/deb
# make rpm     builds an RPM package from that, in build/rpm
# make static  builds build/static/uktrace, which needs no other file
# make test-packaging  tests these and `make install`, from a fresh clone
# make test-chroots    runs `make demo` in a fresh chroot of Debian 13

VERSION = $(shell sed -n 's/^.define UKTRACE_VERSION "v\(.*\)"/\1/p' user/base/version.h)
RELEASE = uktrace-$(VERSION)
ARCHIVE = $(BUILD)/$(RELEASE).tar.gz
DISTRIBUTED = Makefile LICENSE README.md arch bpf docs mcount-compat tests tools user vmlinux \
	$(wildcard .clang-format .clang-tidy .flake8)
# The date in a package is that of its sources, not of its build.
SOURCE_DATE = $(or $(SOURCE_DATE_EPOCH),$(shell git log -1 --format=%ct 2>/dev/null || \
	stat -c %Y Makefile))
# A distribution's tools choose the flags and folders themselves, and take only the switches.
AS_PACKAGER = env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS \
	$(addprefix -u ,BUILD DESTDIR PREFIX BINDIR LIBDIR DATADIR MANDIR DOCDIR $(SWITCHES)) \
	SOURCE_DATE_EPOCH=$(SOURCE_DATE)
# The optional parts that the command line or the environment leaves out, in lower case.
LEFT_OUT = $(shell echo $(patsubst WITH_%,%,$(REFUSED_SWITCHES)) | tr A-Z a-z)

.PHONY: dist deb rpm static test-packaging test-chroots

dist:
	@mkdir -p $(BUILD)
	tar -czf $(ARCHIVE) --transform='s|^|$(RELEASE)/|S' --exclude=__pycache__ \
		--exclude='uktrace.data*' --sort=name --owner=0 --group=0 --numeric-owner \
		--mode=go=rX --mtime=@$(SOURCE_DATE) $(DISTRIBUTED)

deb: dist
	@tools/install-packages build deb
	rm -rf $(BUILD)/deb
	mkdir $(BUILD)/deb
	cp $(ARCHIVE) $(BUILD)/deb/uktrace_$(VERSION).orig.tar.gz
	tar -xzf $(ARCHIVE) -C $(BUILD)/deb
	cp -R tools/packaging/debian $(BUILD)/deb/$(RELEASE)
	sed -i 's/@VERSION@/$(VERSION)/; s/@DATE@/$(shell date -uRd @$(SOURCE_DATE))/' \
		$(BUILD)/deb/$(RELEASE)/debian/changelog
	cd $(BUILD)/deb/$(RELEASE) && $(AS_PACKAGER) \
		DEB_BUILD_PROFILES="$$DEB_BUILD_PROFILES $(LEFT_OUT:%=pkg.uktrace.no%)" \
		dpkg-buildpackage --no-sign
	rm -rf $(BUILD)/deb/$(RELEASE)
	@ls $(BUILD)/deb/*.deb

# Where rpm does not manage the system, it cannot tell what is installed.
rpm: dist
	@tools/install-packages build rpm
	rm -rf $(BUILD)/rpm
	mkdir -p $(BUILD)/rpm/SOURCES
	cp $(ARCHIVE) $(BUILD)/rpm/SOURCES
	sed 's/@VERSION@/$(VERSION)/; s/@DATE@/$(shell LC_ALL=C date -ud @$(SOURCE_DATE) +'%a %b %d %Y')/' \
		tools/packaging/uktrace.spec > $(BUILD)/rpm/uktrace.spec
	$(AS_PACKAGER) rpmbuild -ba --define '_topdir $(abspath $(BUILD))/rpm' \
		$(if $(shell command -v dpkg),--nodeps) $(LEFT_OUT:%=--without %) \
		$(BUILD)/rpm/uktrace.spec
	@ls $(BUILD)/rpm/RPMS/*/*.rpm

# libdw reads files that are compressed with xz and bzip2. A dlopen() would load another libc.
ifeq ($(STATIC_BUILD),yes)
LIBRARIES += -llzma -lbz2 -Wl,--wrap=dlopen,--strip-debug

# Debian has no static Zydis, so one is compiled from the source of the installed package.
ifeq ($(DECODER) $(shell $(CC) -print-file-name=libZydis.a),-lZydis libZydis.a)
ZYDIS_SOURCE ?= $(BUILD)/zydis
DECODER =
$(BUILD)/uktrace: $(BUILD)/zydis.o

$(BUILD)/zydis.o: | $(ZYDIS_SOURCE)
	$(CC) $(PIE_OPTION) $(CPPFLAGS) $(CFLAGS) -DZYDIS_STATIC_BUILD -I$(ZYDIS_SOURCE)/include \
		-I$(ZYDIS_SOURCE)/src -r -o $@ $(filter-out %/Encoder.c %/EncoderData.c, \
		$(shell echo $(ZYDIS_SOURCE)/src/*.c))

$(BUILD)/zydis:
	tools/fetch-source libzydis-dev $@
endif
endif

static:
	@tools/install-packages build static
	$(MAKE) $(JOBS) BUILD=$(BUILD)/static STATIC_BUILD=yes $(SWITCHES:%=%=no) \
		$(BUILD)/static/uktrace

test-packaging:
	@tools/install-packages build test static deb rpm packaging
	$(AS_ROOT) $(PYTHON) -B -m pytest tests/installation --numprocesses=0 $(PYTEST_OPTIONS)

test-chroots:
	@tools/install-packages build test packaging chroot
	$(AS_ROOT) $(PYTHON) -B -m pytest tests/chroots --numprocesses=0 $(PYTEST_OPTIONS)
