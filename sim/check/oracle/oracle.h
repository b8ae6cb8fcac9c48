/* The rows that one client must hold, worked out from the source and the queries. To move from one
 * LSN to the next, the oracle looks only at the rows that its queries' routes find: see routes.h.
 */
#ifndef SIM_CHECK_ORACLE_ORACLE_H
#define SIM_CHECK_ORACLE_ORACLE_H

#include "core/rules/config.h"
#include "sim/check/oracle/query.h"

/* One version of a row. ANSWER_YES requires the client to hold the row, and ANSWER_MAYBE only
 * allows it. If a row has several such versions, the client may hold any of them. */
struct expected_version {
    struct wanted_row *row; /* Null once it has been abandoned. */
    struct expected_version *next;
    enum answer answer;
    int priority;
    uint64_t data_hash;
    bool excuses; /* An injected op has replaced the source's version of the row. */
    bool injected;
    const struct past_version *version; /* Null, like `run`, if the version is injected. */
    struct query_run *run;
};

struct wanted_row {
    struct text table, id;
    struct expected_version *versions;
    bool unjudged;
};

struct oracle_subscription {
    struct text stream, parameters;
    int priority; /* Negative to use the stream definition's priority. */
};

/* Whose rows are wanted. All of it must last until the oracle is next aimed. */
struct client_request {
    const struct config *config;
    struct text token, connection;
    const struct oracle_subscription *subscriptions;
    size_t subscription_count;
    bool skips_defaults;
    bool joins_unknown; /* Storage was loaded, so its lookups know of rows that the source lacks. */
    bool is_loaded_config; /* For a loaded row, the loaded ops then say what is right. */
};

/* Data up to `low` characters is synced, data beyond `high` is not, and between them either is
 * right. */
struct row_limit {
    int64_t low, high;
};

enum answer row_limit_allows(struct row_limit limit, struct text data);

/* Zero it, set the first two members, and do not move it. */
struct oracle {
    struct source_history *source;
    struct query_plans *plans;

    struct map rows;
    VECTOR(struct wanted_row *) unjudged; /* Rows whose expected versions have changed. */

    struct client_request request;
    int64_t lsn;
    bool is_fresh;
    struct row_limit limit;
    VECTOR(struct active_query *) active_queries;
    VECTOR(struct key_source *) key_sources;
    struct map injected_versions;
    struct arena arena, scratch;
    struct arena finding; /* Lasts while one query is advanced. */
    struct buffer key, data;
};

void oracle_free(struct oracle *oracle);

/* Starts over for another config or request. Until the next start, the LSN may only rise. */
void oracle_aim(struct oracle *oracle, const struct client_request *request);
void oracle_advance(struct oracle *oracle, int64_t lsn, struct row_limit limit);

/* Finds or adds the row, and puts it in `unjudged`. */
struct wanted_row *oracle_touch(struct oracle *oracle, struct text table, struct text id);

/* Empties `unjudged`. */
void oracle_mark_judged(struct oracle *oracle);

/* Withdraws all the versions that came from hand-made or loaded ops. */
void oracle_drop_injected(struct oracle *oracle);
/* Gives the injected version that `origin` identifies. It neither requires nor allows the row until
 * the caller sets `answer`. */
struct expected_version *oracle_expect_injected(struct oracle *oracle, const void *origin,
                                                struct text table, struct text id);

/* The version that obliges a client to have the row once that priority is complete, or null. */
const struct expected_version *wanted_row_duty(const struct wanted_row *row, int priority);
bool wanted_row_allows(const struct wanted_row *row, struct text data);
/* The data of a version that is not injected. Valid until the oracle is next used. */
struct text oracle_expected_data(struct oracle *oracle, const struct expected_version *expected);

#endif
