/* The invariants of bucket storage: `layout`, `keep`, `read` and `sum`. */
#ifndef SIM_CHECK_BUCKETS_H
#define SIM_CHECK_BUCKETS_H

#include "sim/check/shadow.h"

/* Judges what a transaction did to bucket documents and states, and takes it into the shadow. */
void buckets_see_transaction(struct shadow *shadow, const struct actor *actor,
                             const struct transaction *transaction);
void buckets_see_drop(struct shadow *shadow, const struct collection *collection);

void read_judge_call(struct shadow *shadow, const struct observed_read *read);

/* `whose` begins the message, as in "the announced sum". */
void sum_judge(struct shadow *shadow, struct history *history, int64_t until, uint32_t sum,
               const char *whose);
void sum_judge_query(struct shadow *shadow, const struct sighting *sighting);
void sum_see_state(struct shadow *shadow, const struct actor *actor, const struct write *write);
/* `op` is one that the writer has just stored. */
void sum_judge_new_op(struct shadow *shadow, const struct history *history,
                      const struct stored_op *op, const struct bucket_row *row);

#endif
