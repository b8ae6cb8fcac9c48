/* A compiled config with its buckets and lookups held in memory: the rules, without storage.
 * Buckets are named as in storage but for the ids: `mine|0["u1"]`. */
#ifndef TESTS_SUPPORT_TRIAL_H
#define TESTS_SUPPORT_TRIAL_H

#include <criterion/criterion.h>

#include "core/rules/evaluate.h"
#include "core/rules/request.h"
#include "core/rules/sql_print.h"

struct trial_put {
    const struct definition *bucket;
    struct row_put put;
};

struct trial_entry {
    const struct definition *lookup;
    struct lookup_entry entry;
};

/* A zeroed one is ready. It must stay where it is once used. */
struct trial {
    struct arena arena;
    struct error error;
    const struct rules *rules;
    struct evaluation evaluation;
    VECTOR(struct trial_put) puts;
    VECTOR(struct trial_entry) entries;
    const char *failure;          /* Of the last row. */
    struct request_result result; /* Of the last request. */
};

void trial_close(struct trial *trial);

/* Each forgets the rows so far. The second ends the test if the config is refused. */
enum status trial_try(struct trial *trial, struct text yaml);
const struct rules *trial_load(struct trial *trial, const char *yaml);

/* A config with one query, in a stream or bucket definition named `s`. */
const char *trial_config(struct trial *trial, int edition, const char *query);

/* Evaluates a row for every bucket and lookup, and keeps the results. */
void trial_add(struct trial *trial, struct text table, struct text row);
void trial_add_json(struct trial *trial, const char *table, const char *json); /* ' for " */

/* The request's buckets, sorted, each once. Its lookup and limits are filled in here. */
text_list trial_buckets(struct trial *trial, struct request request);

/* These give lists parted by blanks. */
const char *trial_names(struct trial *trial, enum definition_kind kind);
const char *trial_put_buckets(struct trial *trial);
const char *trial_user_buckets(struct trial *trial, const char *token);

#endif
