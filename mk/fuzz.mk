FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60

.PHONY: fuzz fuzz-briefly fuzz-build fuzz-programs

fuzz: fuzz-build ## Fuzz each of FUZZ_TARGETS for FUZZ_SECONDS. The corpus grows in build/fuzz/.
	@scripts/fuzz $(BUILD)/fuzz '$(FUZZ_TARGETS)' -max_total_time=$(FUZZ_SECONDS)

fuzz-briefly: fuzz-build ## Fuzz from the seeds alone, for a fixed number of runs.
	@rm -rf $(BUILD)/fuzz/corpus
	@scripts/fuzz $(BUILD)/fuzz '$(FUZZ_TARGETS)' -seed=1 -runs=3000

fuzz-build:
	@scripts/packages install build test clang fuzzer
	@$(MAKE) $(JOBS) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 \
	    CFLAGS='-O1 -gline-tables-only -fsanitize=fuzzer-no-link' fuzz-programs

fuzz-programs: all $(FUZZ_TARGETS:%=$(BUILD)/fuzz-%)
	@:

$(FUZZ_TARGETS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o \
    $(call objects,tests/support/folder.c) $(BUILD)/internal.a
	$(call link,-fsanitize=fuzzer)
