# The real service. These two need npm or Node, which `make demo` and `make test` do not.
.PHONY: check-adapter test-service

check-adapter: ## Type-check and lint the adapter to the real service. Needs npm, and no checkout.
	@scripts/check-adapter

test-service: $(BUILD)/bucketsim $(BUILD)/with-mongodb ## Run the scenarios on the built checkout POWERSYNC=DIR.
	@scripts/with-mongodb $(BUILD) scripts/test-service $(BUILD)/bucketsim '$(POWERSYNC)'

REPEATS ?= 5

.PHONY: bench-threshold
bench-threshold: $(BUILD)/bucketsim $(BUILD)/with-mongodb ## Time the built checkout POWERSYNC=DIR at four chunk thresholds.
	@scripts/with-mongodb $(BUILD) sh -c '$< sweep bench/calibration/edits.scn \
	    --vary chunk_bytes=16k,128k,1M,8M --repeats $(REPEATS) \
	    --service "$$0" --backend "$$BUCKETSIM_MONGODB_URI" --out $(BUILD)/threshold-report' '$(POWERSYNC)'

# The model behind the adapter's protocol, for the tests of --service.
$(BUILD)/served-model: $(call objects,$(wildcard tests/tools/served_*.c)) $(BUILD)/internal.a
	$(call link)

$(BUILD)/tests/sim/service/mongodb.test: | $(BUILD)/served-model
