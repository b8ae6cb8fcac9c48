/* One call of dump_import(), as the files that make it up share it. The core trusts what it finds
 * in storage, so each document is taken apart, checked and made again. */
#ifndef SIM_DUMP_IMPORTER_H
#define SIM_DUMP_IMPORTER_H

#include "core/base/map.h"
#include "core/catalog/source_table.h"
#include "sim/dump/import.h"

/* Far above any real op id, and far enough below overflow. */
#define IMPORT_MOST_OP_ID (INT64_C(1) << 53)

struct importer {
    struct dump_visitor visitor;
    struct context *context;
    int64_t now_ms;
    struct arena arena;
    VECTOR(struct dump_document) documents[DUMP_KINDS];

    int64_t dumped_stream; /* Its number in the dump. */
    bool is_legacy;
    struct replication_stream stream;
    struct stored_configs configs; /* The live ones. */
    struct map tables;             /* Those imported, by their id's bytes. */
    int64_t highest_op;

    struct transaction transaction;
    size_t transaction_bytes;
};

/* The field, if it has this type; otherwise no value. */
static inline struct text typed_field(struct text document, const char *path, enum item_type type)
{
    struct item item = doc_get(document, path);
    return item.type == type ? item.bytes : (struct text){0};
}

enum status importer_reject(struct importer *importer, const char *format, ...) PRINTF_LIKE(2);
enum status importer_note_op(struct importer *importer, int64_t op);
/* Applies the writes gathered so far: always, or if `added_bytes` more have made them many. */
enum status importer_apply(struct importer *importer);
enum status importer_pace(struct importer *importer, size_t added_bytes);

/* Of a live config; or null. */
const struct mapped_definition *importer_definition(const struct importer *importer,
                                                    enum definition_kind kind, int64_t id);
/* Gives a dumped bucket's name in version 3. False if no live config has its definition. */
bool importer_bucket(struct importer *importer, struct text dumped, struct bucket_id *bucket);

/* If there are ops and no sync_rules, makes up the documents that would serve them. */
enum status importer_supply_catalog(struct importer *importer);
enum status import_buckets(struct importer *importer);
/* Source tables, source records and parameter indexes. */
enum status import_rows(struct importer *importer);

#endif
