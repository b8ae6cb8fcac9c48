PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/.*define VERSION_NUMBER "\(.*\)"/\1/p' sim/host/version.h)
SONAME := libbucketsim.so.$(firstword $(subst ., ,$(VERSION)))
SHARED_LIBRARY := libbucketsim.so.$(VERSION)
DATA_FILES = $(sort $(shell find scenarios -type f) $(call find_files,bench/workloads,*.scn) $(call find_files,bench,*.yaml) \
    $(EXAMPLE_FILES))
EXAMPLE_FILES = $(shell find examples -name node_modules -prune -o -type f -print)
DOC_FILES = README.md CHANGELOG.md LICENSE $(sort $(shell find docs -type f))

.PHONY: library install uninstall dist test-install

library: $(BUILD)/libbucketsim.a $(BUILD)/$(SHARED_LIBRARY) ## Build libbucketsim, static and shared.

# One object of all that the library needs, in which only the public header's names stay global.
$(BUILD)/libbucketsim.o: $(call objects,$(wildcard sim/library/*.c)) $(BUILD)/internal.a
	$(call show,LINK,$@)$(CC) -r -nostdlib $(if $(filter -flto%,$(CFLAGS)),$(NATIVE_OUTPUT)) $^ -o $@
	@$(OBJCOPY) --localize-hidden $@

# With link-time optimization, gcc's partial link would otherwise not be machine code.
NATIVE_OUTPUT = $(CFLAGS) $(if $(findstring clang,$(shell $(CC) --version)),,-flinker-output=nolto-rel)

$(BUILD)/libbucketsim.a: $(BUILD)/libbucketsim.o
	$(call show,AR,$@)rm -f $@ && $(AR) rcs $@ $<

$(BUILD)/$(SHARED_LIBRARY): $(BUILD)/libbucketsim.o
	$(call link,-shared -Xlinker -soname=$(SONAME))

$(BUILD)/bucketsim.1: $(BUILD)/bucketsim scripts/man-page
	$(call show,MAN,$@)scripts/man-page $< >$@

# $(call install_files,FILES,FOLDER) keeps the files' own folders.
install_files = for file in $(1); do mkdir -p "$(2)/$$(dirname $$file)" && \
    install -m 644 $$file "$(2)/$$file" || exit; done
uninstall_files = for file in $(1); do rm -f "$(2)/$$file"; done; \
    [ ! -d "$(2)" ] || find "$(2)" -depth -type d -empty -delete

install: all library $(BUILD)/bucketsim.1 ## Install under PREFIX (/usr/local), within DESTDIR.
	@echo 'Installing in $(DESTDIR)$(PREFIX)'
	@install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(INCLUDEDIR)" \
	    "$(DESTDIR)$(MANDIR)/man1"
	@install -m 755 $(BUILD)/bucketsim "$(DESTDIR)$(BINDIR)"
	@install -m 644 $(BUILD)/bucketsim.1 "$(DESTDIR)$(MANDIR)/man1"
	@install -m 644 sim/library/bucketsim.h "$(DESTDIR)$(INCLUDEDIR)"
	@install -m 644 $(BUILD)/libbucketsim.a $(BUILD)/$(SHARED_LIBRARY) "$(DESTDIR)$(LIBDIR)"
	@ln -sf $(SHARED_LIBRARY) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	@ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libbucketsim.so"
	@scripts/pkg-config-file '$(VERSION)' "$(LIBDIR)" "$(INCLUDEDIR)" '$(PACKAGES)' '$(OTHER_LIBS)' \
	    >$(BUILD)/bucketsim.pc
	@install -m 644 $(BUILD)/bucketsim.pc "$(DESTDIR)$(LIBDIR)/pkgconfig" && rm $(BUILD)/bucketsim.pc
	@umask 022; $(call install_files,$(DATA_FILES),$(DESTDIR)$(DATADIR)/bucketsim)
	@umask 022; $(call install_files,$(DOC_FILES),$(DESTDIR)$(DATADIR)/doc/bucketsim)

uninstall: ## Remove what `make install` put there.
	@rm -f "$(DESTDIR)$(BINDIR)/bucketsim" "$(DESTDIR)$(MANDIR)/man1/bucketsim.1" \
	    "$(DESTDIR)$(INCLUDEDIR)/bucketsim.h"
	@for file in libbucketsim.a libbucketsim.so $(SONAME) $(SHARED_LIBRARY) pkgconfig/bucketsim.pc; \
	    do rm -f "$(DESTDIR)$(LIBDIR)/$$file"; done
	@$(call uninstall_files,$(DATA_FILES),$(DESTDIR)$(DATADIR)/bucketsim)
	@$(call uninstall_files,$(DOC_FILES),$(DESTDIR)$(DATADIR)/doc/bucketsim)

DIST_NAME := bucketsim-$(VERSION)
DIST_PARTS := Makefile README.md CHANGELOG.md LICENSE .ci .clang-format .clang-tidy .gitignore mk \
    scripts docs core backends sim scenarios tests bench examples

# The tarball's folder is a link to the project's.
dist: ## Make the source tarball, build/bucketsim-VERSION.tar.gz.
	@folder=$$(mktemp -d) && ln -s "$$PWD" "$$folder/$(DIST_NAME)" && mkdir -p $(BUILD) && \
	    find $(wildcard $(DIST_PARTS)) -name node_modules -prune -o -type f -print | \
	    LC_ALL=C sort | sed 's|^|$(DIST_NAME)/|' | \
	    tar -C "$$folder" --owner=0 --group=0 -T - -czf - >$(BUILD)/$(DIST_NAME).tar.gz; \
	    status=$$?; rm -r "$$folder"; exit $$status
	@echo $(BUILD)/$(DIST_NAME).tar.gz

test-install: dist ## Install from the tarball and from a clone, and use what was installed.
	@scripts/packages install build test curl git man
	@tests/install/run $(BUILD)/$(DIST_NAME).tar.gz
