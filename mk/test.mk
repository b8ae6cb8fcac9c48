# The targets that install what they lack do so first, and then start make afresh, since the flags
# that pkg-config gives are read before any recipe runs.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2))

# Tests in a folder named mongodb need a server. Those that open a fixture, or ask which backend to
# use, run on both.
SERVER_TESTS := $(filter %/mongodb.test,$(TEST_PROGRAMS))
OFFLINE_TESTS := $(filter-out $(SERVER_TESTS),$(TEST_PROGRAMS))
PORTABLE_TESTS = $(foreach folder,$(filter-out %/mongodb,$(TEST_FOLDERS)),$(if $(shell \
    grep -ls -e fixture_open -e fixture_backend_spec $(folder)/*.[ch]),$(BUILD)/$(folder).test))

.PHONY: demo test test-mongodb test-programs

demo: ## Install what is missing, build, replay the scenarios and show three uses.
	@scripts/packages install build
	@$(MAKE) $(JOBS) all
	@scripts/demo $(BUILD)/bucketsim

test: ## Install what is missing, and run the tests and scenarios. Needs no MongoDB.
	@scripts/packages install build test
	@$(MAKE) $(JOBS) all test-programs
	@scripts/run-tests $(BUILD) $(OFFLINE_TESTS)

MONGODB_TESTS ?= $(PORTABLE_TESTS) $(SERVER_TESTS)
test-mongodb: ## The same on a private replica set, or on $BUCKETSIM_MONGODB_URI.
	@scripts/packages install build test
	@$(MAKE) $(JOBS) all test-programs $(BUILD)/with-mongodb
	@scripts/with-mongodb $(BUILD) scripts/run-tests $(BUILD) $(MONGODB_TESTS)

# This program's tests stand between the code and its allocators, to make each call fail in turn.
$(BUILD)/tests/memory.test: TEST_LIBS += \
    -Wl,--wrap=arena_alloc,--wrap=arena_zeroed,--wrap=arena_copy,--wrap=memory_grow,--wrap=heap_zeroed

test-programs: $(TEST_PROGRAMS)
	@:

$(BUILD)/with-mongodb: $(call objects,tests/tools/with_mongodb.c) $(BUILD)/support.a \
    $(BUILD)/internal.a
	$(call link)
