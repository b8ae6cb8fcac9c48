/* From a sweep's figures to a recommendation. */
#ifndef SIM_TOOLS_SWEEP_ADVICE_H
#define SIM_TOOLS_SWEEP_ADVICE_H

#include "sim/tools/sweep/sweep.h"

/* The counted costs as one figure: the bytes written and read, and so many more for each bucket
 * document that a call handles. */
enum { WORK_PER_DOCUMENT = 1024 };
int64_t work_bytes(const struct costs *costs);

/* Fills in each point's `against_best`, each workload's advice, the rule and the recommendation. */
void sweep_advise(struct sweep *sweep);

#endif
