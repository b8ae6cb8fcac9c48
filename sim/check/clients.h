/* What clients are told and end up with: `state`, and their share of `sum` and `progress`. */
#ifndef SIM_CHECK_CLIENTS_H
#define SIM_CHECK_CLIENTS_H

#include "sim/check/oracle/oracle.h"
#include "sim/check/shadow.h"
#include "sim/world/connection.h"

struct shadow_client {
    const struct connection *connection;
    struct shadow *shadow;
    struct oracle oracle;
    const struct shadow_config *aimed_at; /* Null if the oracle must start over. */
    /* The foreign ops up to `foreign_op` have been claimed, in the buckets that `foreign` lists. */
    struct buffer foreign;
    int64_t foreign_op;

    /* Of the present connection. */
    int64_t connected_in_step, mode_changes;
    const struct shadow_config *config; /* Null before the first checkpoint line. */
    struct publication announced;
    bool has_write_checkpoint;
    int64_t write_checkpoint;
};

void client_see_connect(struct shadow_client *client);
void client_see_line(struct shadow_client *client, const struct sync_line *line,
                     const struct line_outcome *outcome);

/* What a client is held to. `when` goes between its name and what is wrong. */
struct standard {
    const struct shadow_config *config;
    struct publication checkpoint;
    int priority; /* INT_MAX unless the completion is partial. */
    enum invariant invariant;
    const char *when;
};

/* Judges the rows that may have changed since they were last right, or else all. */
void rows_judge(struct shadow_client *client, const struct standard *standard, bool all);

const char *client_name(const struct shadow_client *client);

#endif
