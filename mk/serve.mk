.PHONY: test-sdk bench-serve
test-sdk: $(BUILD)/bucketsim ## Run PowerSync's Node SDK against `serve`, in examples/node.
	@scripts/test-sdk $<

bench-serve: $(BUILD)/serve_bench $(BUILD)/bucketsim ## Time `serve`, and watch its memory.
	@$^

$(BUILD)/serve_bench: $(call objects,bench/serve_bench.c tests/support/http.c) $(BUILD)/internal.a
	$(call link)

# So that it keeps compiling.
test-programs: $(BUILD)/serve_bench

$(BUILD)/fuzz-serve: $(call objects,tests/support/http.c)
