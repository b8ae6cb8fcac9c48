# `bucketsim faults NAME` prints these wherever the program is installed.
$(eval $(call embed,fault_scenarios,$(wildcard scenarios/faults/*.scn)))
