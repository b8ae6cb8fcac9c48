/* The rows that one client must hold, worked out from the source and the queries. It moves from
 * one position to the next by looking only at the source rows that changed in between; a change to
 * a joined row that concerns this client has it run that query afresh. */
#ifndef SIM_CHECK_ORACLE_ORACLE_H
#define SIM_CHECK_ORACLE_ORACLE_H

#include "core/rules/config.h"
#include "sim/check/oracle/query.h"

/* One way for a client to have a row. Any that is not ANSWER_NO is right. */
struct expected_version {
    struct wanted_row *row; /* Null once it has been abandoned. */
    struct expected_version *next;
    enum answer answer;
    int priority;
    uint64_t data_hash;
    bool excuses; /* An op with no source row behind it has replaced what the source gives. */
    bool injected;
    const struct past_version *version; /* With `run`, unless it is foreign. */
    struct query_run *run;
};

struct wanted_row {
    struct text table, id;
    struct expected_version *versions;
    bool unjudged;
};

struct oracle_subscription {
    struct text stream, parameters;
    int priority; /* Negative for the stream's own. */
};

/* Whose rows are wanted. All of it must last until the oracle is next aimed. */
struct client_request {
    const struct config *config;
    struct text token, connection;
    const struct oracle_subscription *subscriptions;
    size_t subscription_count;
    bool joins_unknown; /* Storage was loaded, so its lookups know of rows that the source lacks. */
    bool is_loaded_config; /* For a loaded row, the loaded ops then say what is right. */
};

/* Data up to the first length is synced, and beyond the second is not. */
struct row_limit {
    int64_t low, high;
};

enum answer row_limit_allows(struct row_limit limit, struct text data);

/* Zero it, set the first two members, and do not move it. */
struct oracle {
    struct source_history *source;
    struct query_plans *plans;

    struct map rows;
    VECTOR(struct wanted_row *) unjudged; /* Those whose claims have changed. */

    struct client_request request;
    int64_t lsn;
    bool is_fresh;
    struct row_limit limit;
    VECTOR(struct active_query *) active_queries;
    VECTOR(struct key_source *) key_sources;
    struct map injected_versions;
    struct arena arena, scratch;
    struct buffer key, data;
};

void oracle_free(struct oracle *oracle);

/* Starts over for another config or request. No position may be below the one before it. */
void oracle_aim(struct oracle *oracle, const struct client_request *request);
void oracle_advance(struct oracle *oracle, int64_t lsn, struct row_limit limit);

/* Adds the row, with no claims, if need be; and adds it to `unjudged`. */
struct wanted_row *oracle_touch(struct oracle *oracle, struct text table, struct text id);

/* Empties `unjudged`. */
void oracle_mark_judged(struct oracle *oracle);

/* Claims that come from a hand-made or loaded history. `origin` tells them apart. */
void oracle_drop_injected(struct oracle *oracle);
/* It starts with no force. */
struct expected_version *oracle_expect_injected(struct oracle *oracle, const void *origin,
                                                struct text table, struct text id);

/* The claim that obliges a client to have the row once that priority is complete, or null. */
const struct expected_version *wanted_row_duty(const struct wanted_row *row, int priority);
bool wanted_row_allows(const struct wanted_row *row, struct text data);
/* The data of a claim that is not foreign. Valid until the oracle is next used. */
struct text oracle_expected_data(struct oracle *oracle, const struct expected_version *expected);

#endif
