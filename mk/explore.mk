# Fewer than even a slow core runs in 30 s.
SCOREBOARD_RUNS := 6000

.PHONY: scoreboard test-explore
scoreboard: $(BUILD)/bucketsim ## Time explore against every fault.
	@scripts/scoreboard $<

test-explore: $(BUILD)/bucketsim ## Check that explore finds every fault within a budget of runs.
	@scripts/scoreboard $< --runs $(SCOREBOARD_RUNS)
