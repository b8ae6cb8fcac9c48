/* State shared by the files of dump_load(). The core trusts what it finds in storage, so each
 * dumped document is decoded, checked and encoded again. */
#ifndef SIM_SERVICE_MODEL_LOADER_H
#define SIM_SERVICE_MODEL_LOADER_H

#include "core/base/map.h"
#include "core/bucket/lookups.h"
#include "core/catalog/source_table.h"
#include "core/replicate/record.h"
#include "core/rules/evaluate.h"
#include "sim/service/model/load.h"

/* Far above any real op id, and far enough below overflow. */
#define LOAD_MAX_OP_ID (INT64_C(1) << 53)

struct placed_chunk {
    struct bucket_id bucket;
    struct chunk chunk;
};

typedef VECTOR(struct placed_chunk) placed_chunks;

/* A source row's place in a bucket, or in a lookup. */
struct row_entry {
    int64_t definition;
    struct text bucket, table, id;
    struct text lookup;
    struct text data; /* The PUT's data, or the lookup's parameters. */
};

/* A source row, as its ops and its parameter entries show it. */
struct traced_row {
    struct text source_table;
    struct bson_item key;             /* With the types that its ops have. */
    VECTOR(struct row_entry) entries; /* Entries that no later op or removal has undone. */
    bool has_record;
};

struct loaded_table {
    struct source_table table;
    struct record_set *records; /* Null if it keeps no rows. */
};

struct loader {
    struct dump_visitor visitor;
    struct context *context;
    struct listener *listener;
    struct dump_census census;
    int64_t now_ms;
    struct arena arena;
    VECTOR(struct dump_document) documents[DUMP_KINDS];

    int64_t dumped_stream; /* Its number in the dump. */
    bool is_legacy;
    struct replication_stream stream;
    struct stored_configs configs; /* The live ones. */
    struct map tables;             /* Of struct loaded_table, by their id's bytes. */
    placed_chunks placed;          /* By bucket, and then by op id. */
    struct map rows;               /* Of struct traced_row, by source table and key. */
    struct buffer row_key;
    struct evaluation evaluation;
    int64_t highest_op;

    struct transaction transaction;
    size_t transaction_bytes;
};

enum status loader_reject(struct loader *loader, const char *format, ...) PRINTF_LIKE(2);
enum status loader_note_op(struct loader *loader, int64_t op);
/* loader_apply() stores the gathered writes. loader_pace() does so only once they are many. */
enum status loader_apply(struct loader *loader);
enum status loader_pace(struct loader *loader, size_t added_bytes);

/* The definition with this id in any live config, or null. */
const struct mapped_definition *loader_definition(const struct loader *loader,
                                                  enum definition_kind kind, int64_t id);
/* Gives a dumped bucket's name in version 3. False if no live config has its definition. */
bool loader_bucket(struct loader *loader, struct text dumped, struct bucket_id *bucket);

/* The served stream's `sync_rules` document, else the processing stream's, else null text. */
struct text loader_choose_stream(const struct loader *loader);
/* If the dump has ops but no sync config, invents catalog documents that serve those ops. */
enum status loader_supply_catalog(struct loader *loader);
enum status load_buckets(struct loader *loader);
/* Source tables, source records and parameter indexes. */
enum status load_rows(struct loader *loader);
enum status loader_add_table(struct loader *loader, struct source_table table);

/* Finds or adds the row. Keys that differ only in the types of their numbers are one key. */
struct traced_row *loader_row(struct loader *loader, struct text source_table,
                              struct bson_item key);
enum status loader_trace_ops(struct loader *loader);
/* Call it for each parameter entry, oldest first. An entry with no parameters is a removal. */
void loader_trace_lookup(struct loader *loader, int64_t definition,
                         const struct parameter_entry *entry);
/* Columns that give the row's PUTs and lookups, or no value. They last until the next call. */
struct text loader_stand_in(struct loader *loader, const struct traced_row *row, struct text table);
/* Makes up the source tables, and then the source records, that the traced rows lack. */
enum status loader_supply_tables(struct loader *loader);
enum status loader_supply_records(struct loader *loader);

#endif
