/* A dump of bucket data may lack its sync config. This file invents a catalog from the bucket
 * names: a config with their definitions and no queries, and a checkpoint at the last op. */
#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/service/model/loader.h"

struct dump_summary {
    struct map definitions; /* By name, the highest id. Lower ids are of stopped configs. */
    int64_t stream, last_op;
    bool is_legacy;
    bool is_chosen; /* sync_rules has named the stream, so other streams' ops are left out. */
};

/* The definition's name: NAME in `NAME.S.D[...]`, or before version 3 in `S#NAME[...]`. */
static struct text definition_name(struct arena *arena, const struct dump_document *document)
{
    struct text name = document->bucket, ending = TEXT("[");
    struct text version = text_format(arena, "%lld#", (long long)document->stream);
    if (document->kind == DUMP_CHUNK)
        ending = text_format(arena, ".%llx.%llx[", (unsigned long long)document->stream,
                             (unsigned long long)document->definition);
    else if (text_starts_with(name, version))
        name = text_slice(name, version.size, name.size);

    for (size_t size = 0; name.data && size < name.size && name.data[size]; size++)
        if (text_starts_with(text_slice(name, size, name.size), ending))
            return text_slice(name, 0, size);
    return (struct text){0};
}

static enum status summarize_ops(struct loader *loader, enum dump_kind kind,
                                 struct dump_summary *summary)
{
    struct arena scratch = {0};
    enum status status = STATUS_OK;
    vector_each (document, &loader->documents[kind]) {
        if (summary->is_chosen && document->stream != summary->stream) continue;
        struct text name = definition_name(&scratch, document);
        arena_reset(&scratch);
        if (!name.size || document->stream != summary->stream) {
            status = loader_reject(loader, "it has no sync_rules to say which of its buckets "
                                           "are served");
            break;
        }
        struct map_entry *entry = map_add(&summary->definitions, name, NULL);
        entry->number = max_i64(entry->number, document->definition);
        summary->last_op = max_i64(summary->last_op, document->last_op);
    }
    arena_free(&scratch);
    return status;
}

static struct bson_item config_text(struct arena *arena, const struct dump_summary *summary)
{
    struct buffer out = {.arena = arena};
    buffer_string(&out, "bucket_definitions:\n");
    map_each (entry, &summary->definitions) {
        buffer_string(&out, "  ");
        json_quote(&out, entry->key);
        buffer_string(&out, ": {data: []}\n");
    }
    return item_string(buffer_text(&out));
}

static struct text config_document(struct arena *arena, const struct dump_summary *summary,
                                   struct bson_item id)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    map_each (entry, &summary->definitions) {
        char digits[DEFINITION_HEX_BYTES];
        doc_put_named(&out, entry->key, item_string(definition_hex(entry->number, digits)));
    }
    struct text mappings = DOCUMENT(arena, {"definitions", item_document(doc_end(&out, start))});
    return DOCUMENT(arena, {"_id", id}, {"replication_stream_id", item_i64(summary->stream)},
                    {"storage_version", item_i32(3)}, {"content", config_text(arena, summary)},
                    {"rule_mapping", item_document(mappings)});
}

static struct text stream_document(struct arena *arena, const struct dump_summary *summary,
                                   struct bson_item config)
{
    struct doc_member id = {"_id", item_i64(summary->stream)};
    struct doc_member state = {"state", item_string(TEXT("ACTIVE"))};
    struct doc_member checkpoint = {"last_checkpoint", item_i64(summary->last_op)};
    if (summary->is_legacy)
        return DOCUMENT(arena, id, state, checkpoint, {"content", config_text(arena, summary)});
    struct text entry = DOCUMENT(arena, {"_id", config}, state, checkpoint);
    struct text entries = DOCUMENT(arena, {"0", item_document(entry)});
    return DOCUMENT(arena, id, state, checkpoint, {"sync_configs", item_array(entries)});
}

enum status loader_supply_catalog(struct loader *loader)
{
    struct arena *arena = &loader->arena;
    enum dump_kind form = loader->documents[DUMP_CHUNK].count ? DUMP_CHUNK : DUMP_SINGLE_OP;
    struct text served = loader_choose_stream(loader);
    bool lacks_config =
        form == DUMP_CHUNK && doc_bytes(served, "sync_configs", ITEM_ARRAY).data &&
        !census_covers(&loader->census, collection_key_of(DUMP_SYNC_CONFIG, 0, 0)) &&
        !loader->documents[DUMP_SYNC_CONFIG].count;
    if ((loader->documents[DUMP_SYNC_RULES].count && !lacks_config) ||
        !loader->documents[form].count)
        return STATUS_OK;

    struct dump_summary summary = {.definitions.arena = arena,
                                   .stream = lacks_config ? doc_integer(served, "_id")
                                                          : loader->documents[form].items[0].stream,
                                   .is_legacy = form == DUMP_SINGLE_OP,
                                   .is_chosen = lacks_config};
    enum status status = summarize_ops(loader, form, &summary);
    if (status != STATUS_OK) return status;

    /* Drop the dump's other catalog documents: their ids refer to the missing config. */
    for (enum dump_kind kind = DUMP_SYNC_RULES; kind <= DUMP_PARAMETER_ENTRY; kind++)
        loader->documents[kind].count = 0;
    struct oid id = oid_numbered(0, 1);
    struct bson_item config = item_oid(oid_text(&id));
    vector_push(&loader->documents[DUMP_SYNC_RULES],
                (struct dump_document){.kind = DUMP_SYNC_RULES,
                                       .bson = stream_document(arena, &summary, config)});
    if (!summary.is_legacy)
        vector_push(&loader->documents[DUMP_SYNC_CONFIG],
                    (struct dump_document){.kind = DUMP_SYNC_CONFIG,
                                           .bson = config_document(arena, &summary, config)});
    return STATUS_OK;
}
