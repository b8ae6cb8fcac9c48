# Fewer than even a slow core runs in 30 s.
SCOREBOARD_RUNS := 6000

.PHONY: scoreboard test-explore
scoreboard: $(BUILD)/bucketsim ## Time explore against every fault.
	@scripts/scoreboard $<

test-explore: $(BUILD)/bucketsim ## Check that explore finds every fault within a budget of runs.
	@SEEDS=1 scripts/scoreboard $< --runs $(SCOREBOARD_RUNS)

# The seed is fresh unless given, and is printed.
MUTATE_SEED ?= $(shell date +%s)
MUTANTS ?= 200
MUTATE_PATHS ?= core
MUTATE_RUNS ?= $(SCOREBOARD_RUNS)
MUTATE_JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

# The program with the lines of core/ counted, to learn which of them explore never reaches.
$(BUILD)/reach/obj/%.o: %.c $(BUILD)/obj/%.o
	@mkdir -p $(@D)
	$(call show,CC,$<)$(CC) $(ALL_CFLAGS) -O0 --coverage -c $< -o $@

$(BUILD)/reach/bucketsim: $(patsubst %.c,$(BUILD)/reach/obj/%.o,$(call find_files,core,*.c)) \
    $(call objects,$(PROGRAM_SOURCES)) $(BUILD)/internal.a
	$(call link,--coverage)

.PHONY: mutate
mutate: $(BUILD)/bucketsim $(BUILD)/reach/bucketsim ## Judge explore by mutants of core/. Needs gcc.
	@COMPILE='$(CC) -I$(BUILD)/mutants/base $(ALL_CFLAGS)' LINK='$(SANITIZERS) $(LDFLAGS) $(LIBS)' \
	    scripts/mutate $(BUILD) $(MUTATE_SEED) $(MUTANTS) $(MUTATE_RUNS) $(MUTATE_JOBS) $(MUTATE_PATHS)
