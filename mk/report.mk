# What `bucketsim faults NAME` and --timeline need, wherever the program is installed.
$(eval $(call embed,fault_scenarios,$(wildcard scenarios/faults/*.scn)))
$(eval $(call embed,timeline_files,sim/report/timeline.css))
