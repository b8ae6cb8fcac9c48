/* The port to the source database: an append-only log, and the tables' current rows. */
#ifndef CORE_REPLICATE_SOURCE_H
#define CORE_REPLICATE_SOURCE_H

#include "core/base/doc.h"
#include "core/base/vector.h"

enum entry_kind {
    ENTRY_INSERT,
    ENTRY_UPDATE,
    ENTRY_DELETE,
    ENTRY_TRUNCATE,
    ENTRY_BATCH_MARKER,      /* One instance's request for a commit. */
    ENTRY_STANDALONE_MARKER, /* A request for a commit, to every instance. */
};

/* Rows are BSON documents of null, int64, double, string and binary values, in column order. All
 * that an entry points to lives as long as the source. */
struct source_entry {
    enum entry_kind kind;
    int64_t lsn; /* From 1, with no gaps. */
    int64_t time_ms;
    bool ends_transaction;

    struct text table;
    struct bson_item key;
    struct bson_item old_key; /* Missing unless an update changes the key. */
    struct text row;          /* After an insert or an update. */

    int64_t owner; /* The identity of a batch marker's writer. */
};

static inline bool entry_is_marker(const struct source_entry *entry)
{
    return entry->kind == ENTRY_BATCH_MARKER || entry->kind == ENTRY_STANDALONE_MARKER;
}

struct source_row {
    struct bson_item key;
    struct text row;
};

typedef VECTOR(struct source_row) source_row_list;

/* The first member of the implementation. */
struct source {
    const struct source_methods *methods;
};

struct source_methods {
    /* The last LSN, or 0. */
    int64_t (*head)(struct source *self);
    struct source_entry (*entry)(struct source *self, int64_t lsn);

    /* Names the tables in order of creation. False past the last table. */
    bool (*table)(struct source *self, size_t index, struct text *name);
    /* Appends a table's present rows in key order, from after `after` unless that is missing.
     * Gives at most `limit` rows. STATUS_BAD_INPUT: the columns of a row are not known. */
    enum status (*read_rows)(struct source *self, struct text table, struct bson_item after,
                             size_t limit, source_row_list *rows, struct error *error);

    /* Appends a marker and gives its LSN. STATUS_FAILED: nothing was appended. STATUS_UNKNOWN: the
     * marker was appended, but the reply was lost and the retry was treated as a duplicate, so
     * `*lsn` is the retry's LSN, which lies past the marker. */
    enum status (*write_marker)(struct source *self, enum entry_kind kind, int64_t owner,
                                int64_t *lsn, struct error *error);
};

#endif
