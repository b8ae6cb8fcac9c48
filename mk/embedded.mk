# Files that are built into the program, so that it has them wherever it is installed.
$(eval $(call embed,fault_scenarios,$(wildcard scenarios/faults/*.scn)))
$(eval $(call embed,timeline_files,sim/report/timeline.css))
$(eval $(call embed,stock_workloads,$(wildcard bench/workloads/*.scn)))
$(eval $(call embed,adapter_files,$(addprefix sim/service/powersync/adapter/,package.json start.js) \
    $(wildcard sim/service/powersync/adapter/*.ts)))
