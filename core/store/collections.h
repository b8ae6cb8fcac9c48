/* The one table of what storage holds: each kind of collection with its name, key and indexes.
 * A backend knows this table, and no rule of the service. */
#ifndef CORE_STORE_COLLECTIONS_H
#define CORE_STORE_COLLECTIONS_H

#include "core/base/doc.h"

/* With each kind: its name, its key's parts, and its indexes (see `enum index_name`). S is the
 * replication stream in decimal, and D an id in hexadecimal. */
enum collection_kind {
    COLLECTION_BUCKET_DATA,         /* bucket_data_S_D: _id.b, _id.o */
    COLLECTION_BUCKET_STATE,        /* bucket_state_S: _id.d, _id.b */
    COLLECTION_BUCKET_REPLACEMENTS, /* bucket_replacements_S: _id.d, _id.b. Ours, not upstream's. */
    COLLECTION_SOURCE_RECORDS,      /* source_records_S_<source table's ObjectId>: _id */
    COLLECTION_SOURCE_TABLE,        /* source_table_S: _id */
    COLLECTION_PARAMETER_INDEX,     /* parameter_index_S_D: _id */
    COLLECTION_CUSTOM_CHECKPOINTS,  /* custom_checkpoint_requests_S_D: _id */
    COLLECTION_SYNC_RULES,          /* sync_rules: _id */
    COLLECTION_SYNC_CONFIG,         /* sync_config: _id */
    COLLECTION_OP_ID_SEQUENCE,      /* op_id_sequence: _id */
    COLLECTION_WRITE_CHECKPOINTS,   /* write_checkpoints: _id */
    COLLECTION_LEGACY_CHECKPOINTS,  /* custom_write_checkpoints: _id */
    COLLECTION_KINDS
};

/* A scan follows the key or one index. A partial index holds only documents with its field. */
enum index_name {
    INDEX_KEY,
    INDEX_NATURAL,        /* source_records, whole and ascending: in the order first stored */
    INDEX_LAST_OP,        /* bucket_state: last_op; unique */
    INDEX_NEXT_CHECK,     /* bucket_state: next_compact_check; partial */
    INDEX_PENDING_DELETE, /* source_records: pending_delete; partial */
    INDEX_LOOKUP,         /* parameter_index: lookup, key, then _id from the newest down */
    INDEX_USER,           /* the three kinds of checkpoints: user_id (legacy: and sync_rules_id) */
    INDEX_OP_ID,          /* custom and legacy checkpoints: op_id */
    INDEX_REQUESTED_AT,   /* the three kinds of checkpoints: checkpoint_requested_at; partial */
    INDEX_PROCESSED_AT,   /* write_checkpoints: processed_at_lsn */
    INDEX_SOURCE_LOOKUP,  /* source_table: connection_id, schema_name, table_name, relation_id */
    INDEX_LATEST_DELETE,  /* source_table: latest_pending_delete; partial */
};

struct oid {
    char bytes[OID_BYTES];
};

static inline struct text oid_text(const struct oid *oid)
{
    return (struct text){oid->bytes, OID_BYTES};
}

/* One collection. Members that are not part of its name are zero. */
struct collection {
    enum collection_kind kind;
    struct oid table;
    int64_t stream, id;
};

enum { COLLECTION_NAME_BYTES = 80, COLLECTION_MAX_INDEXES = 3, INDEX_MAX_FIELDS = 4 };

struct index_info {
    enum index_name name;
    const char *label;                        /* Its name in MongoDB. */
    const char *fields[INDEX_MAX_FIELDS + 1]; /* Ends with a null. */
    bool unique, partial, last_descends;
};

enum name_suffix { SUFFIX_NONE, SUFFIX_STREAM, SUFFIX_STREAM_AND_ID, SUFFIX_STREAM_AND_TABLE };

struct collection_info {
    const char *prefix;
    enum name_suffix suffix;
    const char *id_fields[2]; /* Null unless _id is a document of these two. */
    size_t index_count;
    struct index_info indexes[COLLECTION_MAX_INDEXES];
};

extern const struct collection_info collection_table[COLLECTION_KINDS];

/* The position of `index` in the kind's `indexes`. The kind must have that index. */
size_t collection_index_slot(enum collection_kind kind, enum index_name name);

struct text collection_name(const struct collection *collection, char name[COLLECTION_NAME_BYTES]);
bool collection_parse(struct text name, struct collection *collection);

static inline bool collection_equal(const struct collection *a, const struct collection *b)
{
    return a->kind == b->kind && a->stream == b->stream && a->id == b->id &&
           memcmp(a->table.bytes, b->table.bytes, OID_BYTES) == 0;
}

#endif
