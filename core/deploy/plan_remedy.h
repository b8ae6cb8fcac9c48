/* What would make a full deploy incremental. */
#ifndef CORE_DEPLOY_PLAN_REMEDY_H
#define CORE_DEPLOY_PLAN_REMEDY_H

#include "core/deploy/plan.h"

/* Sentences, of which the first names every condition of deploy_why_full() that is not met. */
text_list plan_remedy(struct arena *arena, const struct knobs *knobs, const struct rules *old,
                      const struct rules *new);

#endif
