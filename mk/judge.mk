# PowerSync's own client core judges the streams that the sync scenarios produce.
CLIENT_TOOLS := .tools/client

$(CLIENT_TOOLS)/core.so: scripts/fetch-client
	scripts/fetch-client $(CLIENT_TOOLS)

.PHONY: test-client
test-client: $(BUILD)/bucketsim $(CLIENT_TOOLS)/core.so ## Have PowerSync's client core judge the sync streams.
	BUCKETSIM=$(BUILD)/bucketsim scripts/judge-streams $(CLIENT_TOOLS) $(sort $(wildcard scenarios/sync/*.scn))
