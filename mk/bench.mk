# Any of: sqlite mongodb small explore growth.
SECTIONS ?= $(if $(SHAPES),growth)
# Files of bench/shapes/, as NAME or NAME=SIZE.
SHAPES ?=
# The benchmark itself reads these from the environment:
#   ROUNDS=N        how often each task is timed
#   BASELINE=FILE   another build of bucketsim, whose `explore` is timed beside this one's
#   POWERSYNC=DIR   a built checkout of the real service, which is timed on the same MongoDB

# A private replica set is started only if a mongod is at hand: this target installs nothing.
BENCH_SERVER = $(if $(filter mongodb,$(or $(SECTIONS),mongodb)),$(SERVER_AT_HAND))
SERVER_AT_HAND = $(if $(BUCKETSIM_MONGODB_URI)$(BUCKETSIM_MONGOD)$(shell \
    command -v mongod)$(wildcard .tools/mongod/bin/mongod),$(BUILD)/with-mongodb)

.PHONY: bench
bench: $(BUILD)/bench $(BUILD)/bucketsim ## Time W1, W2 and more against their floor; SECTIONS= picks some.
	@$(if $(BENCH_SERVER),$(MAKE) $(BENCH_SERVER))
	@$(if $(BENCH_SERVER),scripts/with-mongodb $(BUILD)) $(BUILD)/bench $(BUILD)/bucketsim $(SECTIONS) -- $(SHAPES)

BENCH_SHARED = $(call objects,bench/task.c bench/floor.c) $(BUILD)/internal.a

$(BUILD)/bench: $(call objects,bench/main.c bench/shapes.c) $(BENCH_SHARED)
	$(call link)

BENCH_PROGRAMS = $(BUILD)/inspect_bench $(BUILD)/preview_bench $(BUILD)/lag_bench

$(BENCH_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/bench/%.o $(BENCH_SHARED)
	$(call link)

INSPECT_MEGABYTES ?= 2000

.PHONY: bench-inspect
bench-inspect: $(BUILD)/inspect_bench $(BUILD)/bucketsim ## Time inspect on generated dumps of INSPECT_MEGABYTES.
	@$^ $(INSPECT_MEGABYTES)

.PHONY: bench-preview
bench-preview: $(BUILD)/preview_bench $(BUILD)/bucketsim ## Time preview on a million rows and 10,000 users.
	@$^

.PHONY: bench-limits
bench-limits: $(BUILD)/bucketsim ## Try input on both sides of each limit; LIMITS= picks some by name.
	@scripts/try-limits $< $(LIMITS)

LAG_CASES ?= 200
LAG_SEED ?= 1

.PHONY: bench-lag
bench-lag: $(BUILD)/lag_bench $(BUILD)/bucketsim ## Judge lag verdicts on LAG_CASES loads, and time --find-limit.
	@$^ $(LAG_CASES) $(LAG_SEED)

.PHONY: calibrate
calibrate: $(BUILD)/calibrate $(BUILD)/with-mongodb ## Fit the charges of sweep to timings on MongoDB, and test them.
	@scripts/with-mongodb $(BUILD) $< $(SECTIONS)

$(BUILD)/calibrate: $(call objects,bench/calibrate.c bench/fit.c) $(BENCH_SHARED)
	$(call link)

# So that they keep compiling.
test-programs: $(BUILD)/bench $(BENCH_PROGRAMS) $(BUILD)/calibrate
