# `make help` lists the targets. Those beyond building and testing are in mk/.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
export CC CPPFLAGS PKG_CONFIG
MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

# mongo-c-driver renamed its modules in version 2.
MONGOC := $(shell $(PKG_CONFIG) --exists mongoc2 2>/dev/null && echo mongoc2 bson2 || \
    echo libmongoc-1.0 libbson-1.0)
PACKAGES := sqlite3 $(MONGOC) libfyaml jansson libcrypto zlib libevent
package_cflags = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,\
    $(shell $(PKG_CONFIG) --cflags $(1) 2>/dev/null)))
OTHER_LIBS := -lcsv -lunistring -lm

WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
SOURCE_FLAGS := -std=c11 -D_XOPEN_SOURCE=700 -I. $(call package_cflags,$(PACKAGES)) $(CPPFLAGS)
# On x86, gcc clears a struct with `rep stos`, which is slower than a call of memset().
TUNING := $(shell $(CC) -Werror -mstringop-strategy=libcall -E - </dev/null >/dev/null 2>&1 \
    && echo -mstringop-strategy=libcall)
# Fused multiplication would round differently on some machines, and change checksums.
ALL_CFLAGS := $(SOURCE_FLAGS) $(WARNINGS) $(SANITIZERS) -ffp-contract=off -fPIC \
    -fvisibility=hidden $(TUNING) $(CFLAGS)
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null) $(OTHER_LIBS)
TEST_CFLAGS = $(call package_cflags,criterion)
TEST_LIBS = $(shell $(PKG_CONFIG) --libs criterion 2>/dev/null)

# V=1 shows whole commands, and -s nothing.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
show = $(if $(V),,@$(if $(SILENT),,printf '  %-5s %s\n' $(1) $(2);))

find_files = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

PROGRAM_SOURCES := $(call find_files,sim/cli,*.c)
LIBRARY_SOURCES := $(filter-out $(PROGRAM_SOURCES),$(call find_files,core backends sim,*.c))
SUPPORT_SOURCES := $(call find_files,tests/support,*.c)
TEST_FOLDERS := $(sort $(patsubst %/,%,$(dir $(call find_files,tests,*_test.c))))
TEST_PROGRAMS := $(TEST_FOLDERS:%=$(BUILD)/%.test)

# $(eval $(call remember,NAME,TEXT)) makes $(BUILD)/stamps/NAME a file that is rewritten whenever
# TEXT differs from last time. What depends on it is rebuilt when flags or lists of files change.
define remember
REMEMBERED_$(1) := $$(strip $(2))
ifneq ($$(REMEMBERED_$(1)),$$(shell cat $(BUILD)/stamps/$(1) 2>/dev/null))
$(BUILD)/stamps/$(1): FORCE
endif
$(BUILD)/stamps/$(1):
	@$$(CHECK_$(1))
	@mkdir -p $$(@D) && printf '%s\n' '$$(subst ','\'',$$(REMEMBERED_$(1)))' >$$@
endef

CHECK_compile := scripts/packages check build
CHECK_test-compile := scripts/packages check criterion
$(eval $(call remember,compile,$$(CC) $$(ALL_CFLAGS)))
$(eval $(call remember,test-compile,$$(TEST_CFLAGS) $$(TEST_LIBS)))
$(eval $(call remember,link,$$(LDFLAGS) $$(LIBS) $$(LIBRARY_SOURCES) $$(PROGRAM_SOURCES)))

# $(eval $(call embed,NAME,FILES)) builds the files into the program: see sim/host/embedded.h.
define embed
$$(eval $$(call remember,embed-$(1),$(sort $(2))))
$(BUILD)/embedded/$(1).c: $(2) scripts/embed $(BUILD)/stamps/embed-$(1)
	@mkdir -p $$(@D) && scripts/embed $(1) $(sort $(2)) >$$@
$(BUILD)/embedded/$(1).o: $(BUILD)/embedded/$(1).c sim/host/embedded.h $(BUILD)/stamps/compile
	$$(call show,EMBED,$(1))$$(CC) $$(ALL_CFLAGS) -c $$< -o $$@
$(BUILD)/internal.a: $(BUILD)/embedded/$(1).o
endef

.PHONY: all clean help FORCE
all: $(BUILD)/bucketsim ## Build build/bucketsim. It installs nothing.

$(BUILD)/obj/tests/%.o: tests/%.c $(BUILD)/stamps/compile $(BUILD)/stamps/test-compile
	@mkdir -p $(@D)
	$(call show,CC,$<)$(CC) $(ALL_CFLAGS) $(TEST_CFLAGS) -O0 -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.c $(BUILD)/stamps/compile
	@mkdir -p $(@D)
	$(call show,CC,$<)$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/internal.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/stamps/link
$(BUILD)/support.a: $(call objects,$(SUPPORT_SOURCES))
$(BUILD)/internal.a $(BUILD)/support.a:
	$(call show,AR,$@)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

# $(call link,MORE_ARGUMENTS) is the recipe of a program.
link = $(call show,LINK,$@)mkdir -p $(@D) && \
    $(CC) $(SANITIZERS) $(CFLAGS) $(LDFLAGS) $(filter %.o %.a,$^) $(LIBS) $(1) -o $@

$(BUILD)/bucketsim: $(call objects,$(PROGRAM_SOURCES)) $(BUILD)/internal.a
	$(call link)

# One test program for each folder under tests/, such as build/tests/core/base.test.
define test_program
$(BUILD)/$(1).test: $(call objects,$(wildcard $(1)/*_test.c)) $(BUILD)/support.a $(BUILD)/internal.a
	$$(call link,$$(TEST_LIBS))
endef
$(foreach folder,$(TEST_FOLDERS),$(eval $(call test_program,$(folder))))

clean: ## Remove all that was built.
	rm -rf $(BUILD)

help: ## List the targets.
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile mk/*.mk | awk -F'|' '{printf "  %-15s %s\n", $$1, $$2}'
	@echo 'Variables: CC CFLAGS CPPFLAGS LDFLAGS BUILD PREFIX DESTDIR SANITIZE=1 WERROR=1 V=1'

include $(sort $(wildcard mk/*.mk))
-include $(call find_files,$(BUILD)/obj,*.d)
