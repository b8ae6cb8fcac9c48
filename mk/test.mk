# The targets that install what they lack do so first, and then start make afresh, since the flags
# that pkg-config gives are read before any recipe runs.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell getconf _NPROCESSORS_ONLN 2>/dev/null || echo 2))

.PHONY: demo test test-mongodb test-programs

demo: ## Install what is missing, build, replay the scenarios and show a real bug.
	@scripts/packages install build
	@$(MAKE) $(JOBS) all
	@scripts/demo $(BUILD)/bucketsim

test-programs: all $(TEST_PROGRAMS)
	@:

test: ## Install what is missing, and run the tests and scenarios. Needs no MongoDB.
	@scripts/packages install build test
	@$(MAKE) $(JOBS) test-programs
	@scripts/run-tests $(BUILD) $(filter-out %/mongodb.test,$(TEST_PROGRAMS))

$(BUILD)/with-mongodb: $(call objects,tests/tools/with_mongodb.c) $(BUILD)/support.a \
    $(BUILD)/internal.a
	$(call link)
