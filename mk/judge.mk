# PowerSync's own client core judges the streams of the sync scenarios, and of generated ones.
CLIENT_TOOLS := .tools/client
CLIENT_SEED ?= 1
CLIENT_RUNS ?= 1000

$(CLIENT_TOOLS)/core.so: scripts/fetch-client
	scripts/fetch-client $(CLIENT_TOOLS)

$(BUILD)/streams-as-sql: $(call objects,tests/tools/streams_as_sql.c) $(BUILD)/internal.a
	$(call link)

.PHONY: test-client
test-client: $(BUILD)/streams-as-sql $(CLIENT_TOOLS)/core.so ## Compare our client with PowerSync's client core.
	@scripts/judge-streams $(CLIENT_TOOLS) $< $(CLIENT_SEED) $(CLIENT_RUNS) $(sort $(wildcard scenarios/sync/*.scn))
