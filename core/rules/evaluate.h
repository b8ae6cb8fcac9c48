/* What one source row gives one definition. */
#ifndef CORE_RULES_EVALUATE_H
#define CORE_RULES_EVALUATE_H

#include "core/rules/rules.h"

/* The bucket's name is the definition's, then ".S.D", then `key`. The caller judges the size. */
struct row_put {
    struct text key; /* A JSON array. */
    struct text table, id, data;
    const struct select *select; /* The query that gives it. */
};

struct lookup_entry {
    struct text lookup;     /* BSON {l: [values]} */
    struct text parameters; /* A BSON array of documents: `bucket_parameters`, as stored. */
};

/* A zeroed one is ready. Keep it from row to row: it then allocates nothing. Each call below
 * replaces its own list. What the items point to lasts until evaluation_reset(), and may lie in
 * the row, the table's name or the rules. */
struct evaluation {
    VECTOR(struct row_put) puts;
    VECTOR(struct lookup_entry) entries;
    VECTOR(struct text) payloads; /* BSON documents. */
    const char *failure; /* Static: why a query of the last call gave nothing, if one failed. */
    bool unsupported;    /* That failure is ours, not the service's: refuse to go on. */

    struct arena arena;
    struct buffer scratch;
};

/* `table` is the source table and `row` its BSON. A definition that does not read the table gives
 * nothing. Results go by query, then array element, and repeats are real. */
void evaluate_bucket(struct evaluation *evaluation, const struct definition *bucket,
                     struct text table, struct text row);
void evaluate_lookup(struct evaluation *evaluation, const struct definition *lookup,
                     struct text table, struct text row);
/* The draft gives at most one payload. */
void evaluate_event(struct evaluation *evaluation, const struct definition *event,
                    enum event_mode mode, struct text table, struct text row);

void evaluation_reset(struct evaluation *evaluation);
void evaluation_free(struct evaluation *evaluation);

#endif
