C_FILES = $(call find_files,core backends sim tests bench,*.[ch])
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(call find_files,core backends sim tests bench,*.c))
# The analyzer's own budget would take ten times as long.
TIDY_FLAGS = $(SOURCE_FLAGS) -Isim/library $(TEST_CFLAGS) -Wall -Wextra \
    -Xclang -analyzer-config -Xclang max-nodes=10000

.PHONY: lint check-layers check-format check-scripts tidy format

lint: check-layers check-format check-scripts tidy ## Check layers, format and scripts; run clang-tidy.

check-layers: $(BUILD)/internal.a
	@scripts/check-layers $(BUILD)

check-format:
	@clang-format --dry-run --Werror $(C_FILES)

# SC2016 objects to every awk program.
check-scripts:
	@shellcheck --exclude=SC2016 .ci/run $(wildcard scripts/*) tests/install/run

format: ## Format all C files.
	@clang-format -i $(C_FILES)

tidy: $(TIDY_STAMPS)
	@:

# A process for each file: the analyzer of clang-tidy 14 carries state from one file to the next.
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(call find_files,core backends sim tests,*.h)
	@mkdir -p $(@D)
	$(call show,TIDY,$<)clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@ 2>&1 || { cat $@; exit 1; }
