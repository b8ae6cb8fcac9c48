BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := sqlite3 libmongoc-1.0 libbson-1.0 yaml-0.1 jansson libcrypto zlib

WARNINGS := -Wall -Wextra -Wconversion -Wshadow $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
PACKAGE_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)))
ALL_CFLAGS := -std=c11 -D_XOPEN_SOURCE=700 -I. $(PACKAGE_CFLAGS) $(WARNINGS) $(SANITIZERS) $(CFLAGS)
LIBS := -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

find_sources = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

PROGRAM_SOURCES := $(call find_sources,sim/cli,*.c)
LIBRARY_SOURCES := $(filter-out $(PROGRAM_SOURCES),$(call find_sources,core backends sim,*.c))
SUPPORT_SOURCES := $(call find_sources,tests/support,*.c)
TEST_SOURCES := $(call find_sources,tests,*_test.c)
TEST_FOLDERS := $(sort $(patsubst %/,%,$(dir $(TEST_SOURCES))))
TEST_PROGRAMS := $(TEST_FOLDERS:%=$(BUILD)/%.test)

.PHONY: all test clean
all: $(BUILD)/bucketsim

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/internal.a: $(call objects,$(LIBRARY_SOURCES))
$(BUILD)/support.a: $(call objects,$(SUPPORT_SOURCES))
$(BUILD)/internal.a $(BUILD)/support.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/bucketsim: $(call objects,$(PROGRAM_SOURCES)) $(BUILD)/internal.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

# One test program for each folder under tests/, such as build/tests/core/base.test.
define test_program
$(BUILD)/$(1).test: $(call objects,$(wildcard $(1)/*_test.c)) $(BUILD)/support.a $(BUILD)/internal.a
	@mkdir -p $$(@D)
	$$(CC) $$(ALL_CFLAGS) $$(LDFLAGS) $$^ $$(LIBS) -lcriterion -o $$@
endef
$(foreach folder,$(TEST_FOLDERS),$(eval $(call test_program,$(folder))))

test: all $(TEST_PROGRAMS)
	@for program in $(TEST_PROGRAMS); do BUCKETSIM=$(BUILD)/bucketsim $$program || exit 1; done

clean:
	rm -rf $(BUILD)

-include $(wildcard mk/*.mk)
-include $(call find_sources,$(BUILD)/obj,*.d)
