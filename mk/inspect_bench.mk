INSPECT_MEGABYTES ?= 2000

.PHONY: bench-inspect
bench-inspect: $(BUILD)/inspect_bench $(BUILD)/bucketsim ## Time inspect on generated dumps of INSPECT_MEGABYTES.
	@$^ $(INSPECT_MEGABYTES)

$(BUILD)/inspect_bench: $(BUILD)/obj/bench/inspect_bench.o $(BUILD)/internal.a
	$(call link)
