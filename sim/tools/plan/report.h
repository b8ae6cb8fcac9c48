/* The output of `bucketsim plan`. */
#ifndef SIM_TOOLS_PLAN_REPORT_H
#define SIM_TOOLS_PLAN_REPORT_H

#include "core/deploy/plan.h"

void plan_write_text(struct buffer *out, const struct plan *plan);
void plan_write_json(struct buffer *out, const struct plan *plan);

#endif
