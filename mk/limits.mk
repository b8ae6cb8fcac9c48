# Random clients, just under and just over each limit, go to PowerSync's own sync code and to bucketsim.
NODE ?= node
CONFIGS ?= 200
SEED ?= 1

.PHONY: compare-limits
compare-limits: $(BUILD)/bucketsim ## Compare the limits with those of the service in POWERSYNC=DIR. Needs Node 24.
	@test -n "$(POWERSYNC)" || { echo 'Set POWERSYNC to a built checkout of powersync-service.' >&2; exit 2; }
	@rm -rf $(BUILD)/limits && mkdir -p $(BUILD)/limits
	@$(NODE) tests/tools/compare_limits.ts "$(POWERSYNC)" $(BUILD)/limits $(CONFIGS) $(SEED)
	@$< run $(BUILD)/limits
