/* Tells which edit cost a definition its id, and how the cost could be avoided. */
#ifndef CORE_DEPLOY_PLAN_WHY_H
#define CORE_DEPLOY_PLAN_WHY_H

#include "core/deploy/plan.h"

/* Fills in each definition's `why`, and adds to the plan's advice. */
void plan_explain(struct arena *arena, const struct rules *new, enum event_mode mode,
                  struct plan *plan);

#endif
