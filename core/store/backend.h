/* The port to storage: BSON documents in collections. The core calls it through store.h. No cursor
 * or transaction outlives a call. A read fails only with STATUS_ENVIRONMENT. */
#ifndef CORE_STORE_BACKEND_H
#define CORE_STORE_BACKEND_H

#include "core/base/vector.h"
#include "core/store/collections.h"

enum { KEY_MAX_PARTS = 3 };

/* The values of a key's or an index's fields, in order. They sort as in MongoDB. */
struct key {
    size_t count;
    struct bson_item parts[KEY_MAX_PARTS];
};

/* A bound with fewer parts than the key stands for every key with that prefix, and a bound with no
 * parts is unbounded. Bounds are included unless marked open. `low` and `high` follow the index's
 * order, so on a descending field `low` is the greater value. */
struct key_range {
    struct key low, high;
    bool low_open, high_open;
};

/* What counts towards `max_bytes`. */
enum byte_measure {
    MEASURE_BSON, /* A document as returned. */
    MEASURE_SIZE_FIELD,
    /* What MongoDB would hold of it. The scan also stops once the `size` fields have passed the
     * limit, which bounds the objects that are fetched. Without objects it is MEASURE_BSON. */
    MEASURE_READ_CALL,
};

struct scan {
    struct collection collection;
    enum index_name index; /* Ties in an index come in key order. */
    /* Ascending and disjoint. With none, scans the whole collection. */
    const struct key_range *ranges;
    size_t range_count;
    bool descending;
    size_t max_count; /* 0 is no limit. */
    size_t max_bytes; /* Stops before exceeding this, but always returns the first document. */

    /* For bucket data only. */
    enum byte_measure measure;
    bool bounds_min_op; /* Takes only documents whose min_op is at most max_min_op. */
    int64_t max_min_op;
    bool without_ops;
};

struct documents {
    struct text *items;
    size_t count;
    bool cut_by_bytes;
};

/* Totals over the bucket documents of one range. All zero if there is none. */
struct range_sum {
    int64_t documents, checksum, count, size;
    int64_t first_op, last_op; /* The lowest min_op and the highest _id.o. */
    bool has_clear_op;
};

enum write_kind {
    WRITE_INSERT,  /* STATUS_CONFLICT if the key exists. */
    WRITE_REPLACE, /* Inserts if there is no such key. */
    WRITE_DELETE,  /* A missing key is no error. */
};

struct write {
    enum write_kind kind;
    struct collection collection;
    struct text document; /* Starts with _id. For a deletion, that field is enough. */
    /* A replacement by the very bytes that this step has read. A backend may skip it, as MongoDB's
     * server does, but it is counted and checked like any other write. */
    bool changes_nothing;
};

/* The transaction conflicts unless these chunks (an _id is enough) still exist, and their checksums
 * and counts still add up to these totals. */
struct precondition {
    struct collection collection;
    const struct text *documents;
    size_t document_count;
    int64_t checksum, count;
};

/* Writes take effect in order, all or none. */
struct transaction {
    VECTOR(struct write) writes;
    struct precondition precondition; /* Ignored if it lists no documents. */
};

struct collections {
    struct collection *items; /* By name. */
    size_t count;
};

/* The first member of each implementation. */
struct backend {
    const struct backend_methods *methods;
};

/* Reading a missing collection gives nothing; writing to one is STATUS_FAILED. Results lie in the
 * caller's arena. */
struct backend_methods {
    /* Fills `found[i]` with the document of `keys[i]`, or with no value. */
    enum status (*get)(struct backend *self, const struct collection *collection,
                       const struct key *keys, size_t count, struct arena *arena,
                       struct text *found, struct error *error);
    enum status (*scan)(struct backend *self, const struct scan *scan, struct arena *arena,
                        struct documents *found, struct error *error);
    /* Fills one sum for each range of a scan of bucket data. Ignores `max_count` and
     * `max_bytes`. */
    enum status (*sum)(struct backend *self, const struct scan *scan, struct range_sum *sums,
                       struct error *error);
    /* STATUS_OK, STATUS_CONFLICT, STATUS_FAILED, STATUS_UNKNOWN or STATUS_ENVIRONMENT. */
    enum status (*apply)(struct backend *self, const struct transaction *transaction,
                         struct error *error);

    /* Both are idempotent. Creating a collection also creates its indexes. */
    enum status (*create)(struct backend *self, const struct collection *collection,
                          struct error *error);
    enum status (*drop)(struct backend *self, const struct collection *collection,
                        struct error *error);
    enum status (*list)(struct backend *self, struct arena *arena, struct collections *found,
                        struct error *error);
};

#endif
