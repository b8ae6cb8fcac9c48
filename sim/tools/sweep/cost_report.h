/* The parts of the report on which value costs least. */
#ifndef SIM_TOOLS_SWEEP_COST_REPORT_H
#define SIM_TOOLS_SWEEP_COST_REPORT_H

#include "sim/tools/sweep/ranking.h"
#include "sim/tools/sweep/report_kind.h"

void cost_plot_summary(struct buffer *out, const struct sweep *sweep);
void cost_plot_workload(struct buffer *out, const struct sweep *sweep,
                        const struct workload *workload);

#endif
