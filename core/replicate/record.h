/* Source records: what each source row last produced, so that its next change can take back what
 * it produces no longer. One document of `source_records_S_<source table>` each:
 *
 *   _id             the source key
 *   buckets         [{def, bucket, table, id}]
 *   data            binary, the row as BSON; null if the source is MongoDB
 *   lookups         [{i: the lookup's id, l: binary}]
 *   pending_delete  only in a tombstone: the op id that its delete took
 *
 * A tombstone tells a snapshot that read the row earlier not to put it back. */
#ifndef CORE_REPLICATE_RECORD_H
#define CORE_REPLICATE_RECORD_H

#include "core/replicate/route.h"

struct record {
    struct bson_item key;
    struct text document; /* No value if there is none. */
    struct text stored;   /* The same before this transaction, if it was read. */
    bool changed;
};

/* The records of one source table that a transaction has read or changed. */
struct record_set {
    const struct target *target;
    struct arena *arena;
    struct map by_string, by_other_key; /* Only keys of other types need encoding. */
    VECTOR(struct record *) unread;
    VECTOR(struct record *) changed; /* In the order of their first change. */
    struct buffer key;
    int64_t latest_tombstone; /* 0 is none. */
};

struct record_set *record_set_new(const struct target *target, struct arena *arena);

struct record *record_find(struct record_set *set, struct bson_item key); /* Or null. */
/* Finds the record, or adds one that is taken to be absent from storage. */
struct record *record_at(struct record_set *set, struct bson_item key);
/* Like record_at(), but a newly added record is filled in by the next records_read(). */
void record_request(struct record_set *set, struct bson_item key);
enum status records_read(struct context *context, struct record_set *set);

/* A record's two arrays. They have no value if the document has none. */
struct record_entries {
    struct text buckets, lookups;
};

struct record_entries record_entries(struct text document);

/* Each appends element `index` to a record's `buckets` or `lookups`. `definition` is in hex. */
void record_put_bucket(struct buffer *out, size_t index, struct text definition, struct text bucket,
                       struct text table, struct text id);
void record_put_lookup(struct buffer *out, size_t index, struct text definition,
                       struct text lookup);

/* `buckets` and `lookups` are BSON arrays. */
void record_fill(struct record_set *set, struct record *record, struct text buckets,
                 struct text row, struct text lookups);
void record_bury(struct record_set *set, struct record *record, int64_t op_id);
void record_erase(struct record_set *set, struct record *record);

/* A change from MongoDB carries the whole row, so the service has no need to keep the last one. */
static inline bool records_keep_rows(const struct context *context)
{
    return context->knobs.source != SOURCE_MONGODB;
}

static inline bool record_is_tombstone(struct text document)
{
    return doc_field(document, TEXT("pending_delete")).type != ITEM_MISSING;
}

/* Adds the last state of each changed record, and notes new tombstones in the source table. */
enum status records_write(struct context *context, const struct record_set *set,
                          struct transaction *transaction);

#endif
