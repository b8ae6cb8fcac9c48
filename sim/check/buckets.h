/* The invariants of bucket storage: `layout`, `keep`, `read` and `sum`. */
#ifndef SIM_CHECK_BUCKETS_H
#define SIM_CHECK_BUCKETS_H

#include "sim/check/model/instance_model.h"

/* Judges what a transaction did to bucket documents and states, and takes it into the shadow. */
void buckets_see_transaction(struct instance_model *model, const struct actor *actor,
                             const struct transaction *transaction);
void buckets_see_drop(struct instance_model *model, const struct collection *collection);

void read_judge_call(struct instance_model *model, const struct observed_read *read);

/* `whose` begins the message, as in "the announced sum". */
void sum_judge(struct instance_model *model, struct history *history, int64_t until, uint32_t sum,
               const char *whose);
void sum_judge_query(struct instance_model *model, const struct run_event *event);
void sum_see_state(struct instance_model *model, const struct actor *actor,
                   const struct write *write);
/* `op` is one that the writer has just stored. */
void sum_judge_new_op(struct instance_model *model, const struct history *history,
                      const struct stored_op *op, const struct bucket_row *row);

#endif
