/* What the parts of `limit` share. */
#ifndef SIM_CHECK_INVARIANTS_LIMIT_H
#define SIM_CHECK_INVARIANTS_LIMIT_H

#include "sim/check/check.h"

/* If the amount is above the limit, reports "WHAT AMOUNT, but KNOB is LIMIT". */
bool limit_holds(struct instance_model *model, const char *what, int64_t amount, const char *knob,
                 int64_t limit);

/* With a SQL source, the writer starts new documents whenever it has looked up record_batch_bytes
 * of source records. It cannot have, as long as the whole instance has written less than that. */
bool writer_is_undivided(const struct instance_model *model);

#endif
