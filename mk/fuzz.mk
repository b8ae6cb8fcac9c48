FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60
FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_CFLAGS ?= -O1 -gline-tables-only -fsanitize=fuzzer-no-link

.PHONY: fuzz fuzz-briefly fuzz-build fuzz-programs

fuzz: fuzz-build ## Fuzz each of FUZZ_TARGETS for FUZZ_SECONDS. The corpus grows in build/fuzz/.
	@scripts/fuzz $(FUZZ_BUILD) '$(FUZZ_TARGETS)' -max_total_time=$(FUZZ_SECONDS)

fuzz-briefly: fuzz-build ## Fuzz from the seeds alone, for a fixed number of runs.
	@rm -rf $(FUZZ_BUILD)/corpus
	@scripts/fuzz $(FUZZ_BUILD) '$(FUZZ_TARGETS)' -seed=1 -runs=3000

fuzz-build:
	@scripts/packages install build test clang fuzzer
	@$(MAKE) $(JOBS) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=1 CFLAGS='$(FUZZ_CFLAGS)' fuzz-programs

fuzz-programs: all $(FUZZ_TARGETS:%=$(BUILD)/fuzz-%)
	@:

$(FUZZ_TARGETS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o \
    $(call objects,tests/support/folder.c) $(BUILD)/internal.a
	$(call link,-fsanitize=fuzzer)
