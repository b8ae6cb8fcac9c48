# `bucketsim sweep` has these wherever the program is installed.
$(eval $(call embed,stock_workloads,$(wildcard bench/workloads/*.scn)))
