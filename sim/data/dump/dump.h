/* Reads real storage, one document at a time: a mongodump folder or archive, mongoexport files, a
 * single .bson file, any of them gzipped, standard input as "-", or a live mongodb:// URI, which
 * is only read. The form is told from the content. */
#ifndef SIM_DATA_DUMP_DUMP_H
#define SIM_DATA_DUMP_DUMP_H

#include "core/bucket/chunk.h"
#include "sim/host/terminal.h"

/* What a document is. Storage versions 1 and 2 keep all streams in one collection of each kind. */
enum dump_kind {
    DUMP_CHUNK,     /* Version 3: a run of one bucket's ops. Its `_id` is checked. */
    DUMP_SINGLE_OP, /* Versions 1 and 2: one op. Its `_id` is checked. */
    DUMP_BUCKET_STATE,
    DUMP_SYNC_RULES,
    DUMP_SYNC_CONFIG,
    DUMP_SOURCE_TABLE,
    DUMP_SOURCE_RECORD,
    DUMP_PARAMETER_ENTRY,
    DUMP_SEQUENCE,
    DUMP_CHECKPOINT, /* Managed or custom. */
    DUMP_KINDS
};

#define DUMP_KIND_BIT(kind) (1U << (kind))
#define DUMP_ALL_KINDS (DUMP_KIND_BIT(DUMP_KINDS) - 1)
#define DUMP_OP_KINDS (DUMP_KIND_BIT(DUMP_CHUNK) | DUMP_KIND_BIT(DUMP_SINGLE_OP))

/* Valid until the visitor returns. */
struct dump_document {
    enum dump_kind kind;
    struct text collection; /* Empty if nothing names it. */
    /* Well-formed BSON. Numbers from relaxed JSON have been given back their stored types. */
    struct text bson;

    /* For ops and bucket states. The definition is 0 before version 3. */
    struct text bucket;
    int64_t stream, definition;
    int64_t last_op; /* For ops. */
};

/* The first member of a consumer's struct. Documents come in stored order: buckets interleave, and
 * op ids need not rise. An error that names no file is given the document's location. */
struct dump_visitor {
    enum status (*take)(struct dump_visitor *self, const struct dump_document *document,
                        struct error *error);
};

struct dump_census;

struct dump_request {
    const char *source;
    const char *database;       /* Needed only if several hold storage. May be null. */
    unsigned kinds;             /* Of DUMP_KIND_BIT(): those that the visitor wants. */
    bool shows_progress;        /* On standard error, if that is a terminal. */
    struct dump_census *census; /* Filled in, unless it is null. */
};

/* STATUS_BAD_INPUT names a corrupt or truncated file, with offset and cause; or what cannot be
 * read, such as Postgres storage, an unknown version, or a source that holds no storage at all.
 * No message quotes row data or a password. */
enum status dump_read(const struct dump_request *request, struct dump_visitor *visitor,
                      struct error *error);

/* A bar, or only the bytes done if the total is 0. */
void dump_show_progress(struct progress *progress, const char *doing, int64_t done, int64_t total);
/* STATUS_ENVIRONMENT if the user has pressed Ctrl-C. */
enum status dump_heed_interrupt(struct error *error);

/* Tells a DUMP_CHUNK from a DUMP_SINGLE_OP. */
enum dump_kind dump_form_of_ops(struct text bson);

/* Whether a chunk's ops have been moved to object storage, so that only its totals are here. */
bool dump_chunk_is_offloaded(struct text chunk);

/* The profile that writes a chunk with such ops. */
enum profile dump_profile_of(const struct chunk *chunk, const op_list *ops);

/* Appends views of the ops of a DUMP_CHUNK or DUMP_SINGLE_OP document. A single op has no
 * `encoded` form. STATUS_BAD_INPUT if one is malformed, or if they are offloaded. */
enum status dump_ops(enum dump_kind kind, struct text bson, op_list *ops, struct error *error);
/* Relaxed JSON drops the types of a key's numbers. This finds the types that reproduce the op's
 * subkey or, for a REMOVE without one, its checksum. Returns the key in `room`, or a missing
 * item. */
struct bson_item dump_fitting_key(struct buffer *room, struct hasher *hasher, const struct op *op);
/* The oldest releases stored no source with an op. This gives such ops all the same one, so that
 * table and row id alone tell their rows apart. */
void dump_supply_source(struct op *op);

#endif
