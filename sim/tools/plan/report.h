/* The output of `bucketsim plan`. */
#ifndef SIM_TOOLS_PLAN_REPORT_H
#define SIM_TOOLS_PLAN_REPORT_H

#include "core/deploy/plan.h"
#include "sim/tools/plan/user_changes.h"

/* `changes` is null without --data. `failed` has the outcomes of --fail-on that came about. */
void plan_write_text(struct buffer *out, const struct plan *plan,
                     const struct user_changes *changes, const text_list *failed);
void plan_write_json(struct buffer *out, const struct plan *plan,
                     const struct user_changes *changes, const text_list *failed);

#endif
