# Random queries, rows and requests go through PowerSync's own compiler and through bucketsim.
NODE ?= node
QUERIES ?= 10000
SEED ?= 1

$(BUILD)/compare-queries: $(call objects,tests/tools/compare_queries.c) $(BUILD)/support.a \
    $(BUILD)/internal.a
	$(call link)

.PHONY: compare-queries
compare-queries: $(BUILD)/compare-queries ## Compare random queries with the compiler in POWERSYNC=DIR. Needs Node 24.
	@test -n "$(POWERSYNC)" || { echo 'Set POWERSYNC to a built checkout of powersync-service.' >&2; exit 2; }
	@$< generate $(SEED) $(QUERIES) | $(NODE) tests/tools/real_compiler.ts "$(POWERSYNC)" | $< check $(QUERIES)
