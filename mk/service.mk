# The real service. These two need npm or Node, which `make demo` and `make test` do not.
.PHONY: check-adapter test-service

check-adapter: ## Type-check and lint the adapter to the real service. Needs npm, and no checkout.
	@scripts/check-adapter

test-service: $(BUILD)/bucketsim $(BUILD)/with-mongodb ## Run the scenarios on the built checkout POWERSYNC=DIR.
	@scripts/with-mongodb $(BUILD) scripts/test-service $(BUILD)/bucketsim '$(POWERSYNC)'

# The model behind the adapter's protocol, for the tests of --service.
$(BUILD)/served-model: $(call objects,$(wildcard tests/tools/served_*.c)) $(BUILD)/internal.a
	$(call link)

$(BUILD)/tests/sim/service/mongodb.test: | $(BUILD)/served-model
