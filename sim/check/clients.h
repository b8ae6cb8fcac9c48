/* What clients are told and end up with: `state`, and their share of `sum` and `progress`. */
#ifndef SIM_CHECK_CLIENTS_H
#define SIM_CHECK_CLIENTS_H

#include "sim/check/model/instance_model.h"
#include "sim/check/oracle/oracle.h"
#include "sim/world/connection.h"

struct client_model {
    const struct connection *connection;
    struct instance_model *model;
    struct oracle oracle;
    const struct config_model *aimed_at; /* Null if the oracle must start over. */
    /* The foreign ops up to `injected_op` have been claimed, in the buckets that `injected` lists.
     */
    struct buffer injected;
    int64_t injected_op;

    /* Of the present connection. */
    int64_t connected_in_step, mode_changes;
    const struct config_model *config; /* Null before the first checkpoint line. */
    struct published_checkpoint announced;
    bool has_write_checkpoint;
    int64_t write_checkpoint;
};

void client_see_connect(struct client_model *client);
void client_see_line(struct client_model *client, const struct sync_line *line,
                     const struct line_outcome *outcome, const struct line_origin *origin);

/* What a client is held to. `when` goes between its name and what is wrong. */
struct row_check {
    const struct config_model *config;
    struct published_checkpoint checkpoint;
    int priority; /* INT_MAX unless the completion is partial. */
    enum invariant invariant;
    const char *when;
};

/* Judges the rows that may have changed since they were last right, or else all. */
void rows_judge(struct client_model *client, const struct row_check *check, bool all);

const char *client_name(const struct client_model *client);

#endif
