/* The comparison of a client's rows with the oracle's, which `progress` makes too. */
#ifndef SIM_CHECK_INVARIANTS_STATE_H
#define SIM_CHECK_INVARIANTS_STATE_H

#include "sim/check/check.h"

struct row_check {
    const struct config_model *config;
    struct published_checkpoint checkpoint;
    int priority; /* INT_MAX unless the completion is partial. */
    enum invariant invariant;
    const char *when; /* A verb for the message, as in "client c completed checkpoint 3". */
};

/* Judges the rows that have changed since they were last right, in the client or in the oracle. */
void rows_judge(struct client_model *client, const struct row_check *check);

/* Whether the oracle, as last used for the client, accepts a version of the row but does not
 * require it. */
bool rows_leave_open(struct client_model *client, struct text table, struct text id);

/* In announce_rows.c. The highest priority among the buckets in which a client has the row. */
int held_priority(const struct client_row *held);
/* The client has just completed a checkpoint, and rightly shows the row. */
void announce_judge_row(struct client_model *client, const struct wanted_row *row,
                        const struct client_row *held);

#endif
