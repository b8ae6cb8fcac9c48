/* The buckets and lookups that a config makes of a dataset. Each row is evaluated once, and a user
 * then costs only the user's lookups and buckets. There are no ops, and nothing is stored. */
#ifndef SIM_PREVIEW_INDEX_H
#define SIM_PREVIEW_INDEX_H

#include "core/rules/request.h"
#include "sim/preview/dataset.h"

/* A row as clients know it, by table and id. */
struct synced_row {
    struct text table, id;
    struct placement *placements;
    bool is_in_overlaps; /* It is in the `overlap` of each of its buckets. */
    int64_t stamp;       /* For counting each row once. */
};

typedef VECTOR(struct synced_row *) synced_row_list;

struct indexed_bucket {
    const struct definition *definition;
    synced_row_list rows;    /* Each once. */
    synced_row_list overlap; /* Those that lie in another bucket too. */
    int64_t bytes;           /* Of the data of all its PUTs. */
    /* index_remove_row() leaves a row in both lists, and counts it here. */
    size_t removed;

    /* For row_sets.c. */
    size_t number;
    size_t removed_at_pruning; /* `removed`, when `overlap` last held no row that has left. */
    int64_t stamp;
};

struct placement {
    struct indexed_bucket *bucket;
    const struct source_row *source;
    const struct select *select;
    uint64_t data_hash;
    struct placement *next;
};

/* What the index has under a lookup's key. */
struct lookup_result {
    struct text document;
    const char *source; /* The bytes of the source row. */
    struct lookup_result *next;
};

/* The indexes of two configs may share one, so that their rows can be compared. */
struct row_space {
    struct arena *arena;
    struct map rows;
    struct map unions, differences; /* What row_sets.c remembers. */
    struct map searches;            /* And row_search.c. */
    struct map widenings;           /* And new_columns.c. */
    size_t buckets;
    int64_t stamp;
};

struct row_space row_space_new(struct arena *arena);

enum problem_kind {
    PROBLEM_FALSY_KEY,    /* The service never writes the row. */
    PROBLEM_TOO_LARGE,    /* Likewise. */
    PROBLEM_FAILURE,      /* An expression failed on the row. */
    PROBLEM_NO_ID,        /* The row is sent with an empty id. */
    PROBLEM_COLLAPSE,     /* Another source row has the same table and id on the client. */
    PROBLEM_TWO_VERSIONS, /* Two queries give the row different data. */
};

/* What is wrong with some rows of one source table. The rest describes the first of those rows. */
struct row_problem {
    enum problem_kind kind;
    const struct data_table *table;
    int64_t rows;
    const struct source_row *first, *latest;
    const struct definition *definition, *other;
    const char *failure;
};

struct config_index {
    /* The caller sets these, and zeroes the rest. */
    const struct rules *rules;
    const struct dataset *dataset;
    struct knobs knobs;
    bool drops_falsy_keys;
    struct row_space *space;

    struct map *buckets, *lookups; /* For each definition, by key. */
    VECTOR(struct row_problem) problems;
    /* Pairs of a row and a bucket, with the number of PUTs after the first. The latest bucket of a
     * row may be missing. */
    struct map placed;
    struct map removed; /* Addresses of the bytes of source rows whose lookup results are void. */
};

/* A config that bucketsim cannot evaluate on these rows is refused with `unsupported`. */
enum status index_build(struct config_index *index, bool shows_progress, struct error *error);

/* The same piece by piece, for a dataset that changes. The second adds the rows from place `first`
 * on. After the third, `problems` and the buckets' lists of rows are out of date. */
void index_begin(struct config_index *index);
enum status index_add_rows(struct config_index *index, const struct data_table *table, size_t first,
                           struct error *error);
void index_remove_row(struct config_index *index, const struct data_table *table,
                      const struct source_row *row);

bool row_is_in_bucket(const struct synced_row *row, const struct indexed_bucket *bucket);

/* Null for a bucket that never had a row. */
struct indexed_bucket *index_bucket(const struct config_index *index,
                                    const struct request_bucket *bucket);

/* The request's buckets, counted on past any limit. `refusal` gets what the service would answer:
 * its status is STATUS_OK unless the client is refused. */
struct request_result index_resolve(const struct config_index *index, const struct request *request,
                                    struct arena *arena, struct error *refusal);

/* A hash of a row's data to which the order of the columns makes no difference. */
uint64_t hash_columns(struct text data);

bool index_drops_key(const struct config_index *index, struct bson_item key);
bool index_drops_data(const struct config_index *index, struct text data);

#endif
