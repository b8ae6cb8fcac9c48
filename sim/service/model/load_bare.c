/* A dump of bucket data may lack its sync config. This makes a catalog up from the names of its
 * buckets: a config with their definitions and no queries, and a checkpoint at the last op. */
#include "core/base/json.h"
#include "core/base/number.h"
#include "sim/service/model/loader.h"

struct survey {
    struct map definitions; /* From a name to its highest id, as the older ones have stopped. */
    int64_t stream, last_op;
    bool is_legacy;
    bool is_chosen; /* sync_rules has named the stream, so other streams' ops are left out. */
};

/* What comes before `.S.D[`; or in versions 1 and 2 before the `[`, and after any `S#`. */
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

static enum status survey_ops(struct importer *importer, enum dump_kind kind, struct survey *survey)
{
    struct arena scratch = {0};
    enum status status = STATUS_OK;
    vector_each (document, &importer->documents[kind]) {
        if (survey->is_chosen && document->stream != survey->stream) continue;
        struct text name = definition_name(&scratch, document);
        arena_reset(&scratch);
        if (!name.size || document->stream != survey->stream) {
            status = importer_reject(importer, "it has no sync_rules to say which of its buckets "
                                               "are served");
            break;
        }
        struct map_entry *entry = map_add(&survey->definitions, name, NULL);
        entry->number = max_i64(entry->number, document->definition);
        survey->last_op = max_i64(survey->last_op, document->last_op);
    }
    arena_free(&scratch);
    return status;
}

static struct item config_text(struct arena *arena, const struct survey *survey)
{
    struct buffer out = {.arena = arena};
    buffer_string(&out, "bucket_definitions:\n");
    map_each (entry, &survey->definitions) {
        buffer_string(&out, "  ");
        json_quote(&out, entry->key);
        buffer_string(&out, ": {data: []}\n");
    }
    return item_string(buffer_text(&out));
}

static struct text config_document(struct arena *arena, const struct survey *survey, struct item id)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    doc_put(&out, "_id", id);
    doc_put(&out, "replication_stream_id", item_i64(survey->stream));
    doc_put(&out, "storage_version", item_i32(3));
    doc_put(&out, "content", config_text(arena, survey));
    size_t mappings = doc_begin_field(&out, "rule_mapping", ITEM_DOCUMENT);
    size_t definitions = doc_begin_field(&out, "definitions", ITEM_DOCUMENT);
    map_each (entry, &survey->definitions) {
        char digits[DEFINITION_HEX_BYTES];
        doc_put_named(&out, entry->key, item_string(definition_hex(entry->number, digits)));
    }
    doc_end(&out, definitions);
    doc_end(&out, mappings);
    return doc_end(&out, start);
}

static void put_served(struct buffer *out, struct item id, const struct survey *survey)
{
    doc_put(out, "_id", id);
    doc_put(out, "state", item_string(TEXT("ACTIVE")));
    doc_put(out, "last_checkpoint", item_i64(survey->last_op));
}

static struct text stream_document(struct arena *arena, const struct survey *survey,
                                   struct item config)
{
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    put_served(&out, item_i64(survey->stream), survey);
    if (survey->is_legacy) {
        doc_put(&out, "content", config_text(arena, survey));
        return doc_end(&out, start);
    }
    size_t entries = doc_begin_field(&out, "sync_configs", ITEM_ARRAY);
    size_t entry = doc_begin_element(&out, 0, ITEM_DOCUMENT);
    put_served(&out, config, survey);
    doc_end(&out, entry);
    doc_end(&out, entries);
    return doc_end(&out, start);
}

enum status importer_supply_catalog(struct importer *importer)
{
    struct arena *arena = &importer->arena;
    enum dump_kind form = importer->documents[DUMP_CHUNK].count ? DUMP_CHUNK : DUMP_SINGLE_OP;
    struct text served = importer_choose_stream(importer);
    bool lacks_config =
        form == DUMP_CHUNK && typed_field(served, "sync_configs", ITEM_ARRAY).data &&
        !census_covers(&importer->census, collection_key_of(DUMP_SYNC_CONFIG, 0, 0)) &&
        !importer->documents[DUMP_SYNC_CONFIG].count;
    if ((importer->documents[DUMP_SYNC_RULES].count && !lacks_config) ||
        !importer->documents[form].count)
        return STATUS_OK;

    struct survey survey = {.definitions.arena = arena,
                            .stream = lacks_config ? doc_integer(served, "_id")
                                                   : importer->documents[form].items[0].stream,
                            .is_legacy = form == DUMP_SINGLE_OP,
                            .is_chosen = lacks_config};
    enum status status = survey_ops(importer, form, &survey);
    if (status != STATUS_OK) return status;

    /* These mean nothing without the real config. */
    for (enum dump_kind kind = DUMP_SYNC_RULES; kind <= DUMP_PARAMETER_ENTRY; kind++)
        importer->documents[kind].count = 0;
    struct oid id = oid_numbered(0, 1);
    struct item config = item_oid(oid_text(&id));
    vector_push(&importer->documents[DUMP_SYNC_RULES],
                (struct dump_document){.kind = DUMP_SYNC_RULES,
                                       .bson = stream_document(arena, &survey, config)});
    if (!survey.is_legacy)
        vector_push(&importer->documents[DUMP_SYNC_CONFIG],
                    (struct dump_document){.kind = DUMP_SYNC_CONFIG,
                                           .bson = config_document(arena, &survey, config)});
    return STATUS_OK;
}
