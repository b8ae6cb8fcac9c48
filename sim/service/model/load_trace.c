/* A dump may lack source tables and source records, without which a change could not remove a
 * loaded row from its buckets. This file rebuilds them from the ops and parameter entries, which
 * show where each row is. */
#include "sim/service/model/loader.h"

struct traced_row *loader_row(struct loader *loader, struct text source_table, struct bson_item key)
{
    struct buffer *name = &loader->row_key;
    name->size = 0;
    buffer_append(name, source_table);
    key_encode_part(name, key);
    struct map_entry *entry = map_add(&loader->rows, buffer_text(name), &loader->arena);
    if (!entry->value) {
        struct traced_row *row = entry->value = arena_new(&loader->arena, struct traced_row);
        row->source_table = text_slice(entry->key, 0, source_table.size);
        row->key = key;
        row->entries.arena = &loader->arena;
    }
    return entry->value;
}

/* Buckets are traced one after another, so a row's entries for this bucket are its last ones. */
static void trace_op(struct loader *loader, const struct bucket_id *bucket, const struct op *op)
{
    struct traced_row *row = loader_row(loader, op->source_table, op->source_key);
    for (size_t i = row->entries.count; i-- > 0;) {
        const struct row_entry *entry = &row->entries.items[i];
        if (!text_equal(entry->bucket, bucket->name)) break;
        if (text_equal(entry->table, op->table) && text_equal(entry->id, op->row_id))
            vector_remove(&row->entries, i, 1);
    }
    if (op->kind == OP_PUT)
        vector_push(&row->entries, (struct row_entry){.definition = bucket->definition,
                                                      .bucket = bucket->name,
                                                      .table = op->table,
                                                      .id = op->row_id,
                                                      .data = op->data});
}

static bool has_source(const struct op *op)
{
    struct op sourceless = {0};
    dump_supply_source(&sourceless);
    return op_has_row(op) && !text_equal(op->source_table, sourceless.source_table) &&
           item_has_value(op->source_key) && op->source_key.type != ITEM_ARRAY;
}

enum status loader_trace_ops(struct loader *loader)
{
    op_list ops = {.arena = &loader->arena};
    vector_each (placed, &loader->placed) {
        ops.count = 0;
        enum status status = chunk_ops(&placed->chunk, &ops, loader->context->error);
        if (status != STATUS_OK) return status;
        vector_each (op, &ops)
            if (has_source(op)) trace_op(loader, &placed->bucket, op);
    }
    return STATUS_OK;
}

void loader_trace_lookup(struct loader *loader, int64_t definition,
                         const struct parameter_entry *entry)
{
    if (entry->source_key.type == ITEM_ARRAY) return;
    struct traced_row *row = loader_row(loader, oid_text(&entry->source_table), entry->source_key);
    for (size_t i = row->entries.count; i-- > 0;) {
        const struct row_entry *known = &row->entries.items[i];
        if (!known->lookup.data) break;
        if (known->definition == definition && text_equal(known->lookup, entry->lookup))
            vector_remove(&row->entries, i, 1);
    }
    if (doc_count(entry->parameters))
        vector_push(&row->entries, (struct row_entry){.definition = definition,
                                                      .lookup = entry->lookup,
                                                      .data = entry->parameters});
}

static enum definition_kind kind_of(const struct row_entry *entry)
{
    return entry->lookup.data ? DEFINITION_LOOKUP : DEFINITION_BUCKET;
}

static const struct definition *definition_of(const struct loader *loader,
                                              const struct row_entry *entry)
{
    enum definition_kind kind = kind_of(entry);
    vector_each (config, &loader->configs)
        for (size_t i = 0; i < config->mappings[kind].count; i++)
            if (config->mappings[kind].items[i].id == entry->definition)
                return config->rules->definitions[kind].items[i];
    return NULL;
}

/* An op names its table as clients see it. If that is an alias, or the entry is a lookup's, the
 * source's table is known only if the definition reads just one. */
static struct text table_behind(struct loader *loader, const struct row_entry *entry)
{
    const struct definition *definition = definition_of(loader, entry);
    if (!definition) return (struct text){0};
    if (entry->table.data && definition_reads(definition, entry->table)) return entry->table;

    const struct table_pattern *found = NULL;
    vector_each (pattern, &definition->tables)
        if (definition->tables.count == 1 || text_equal(pattern->name, entry->table))
            found = pattern;
    if (!found || table_pattern_is_wildcard(found)) return (struct text){0};
    struct table_pattern plain = table_pattern_plain(*found);
    if (!plain.schema.data) return plain.name;
    return text_format(&loader->arena, "%.*s.%.*s", TEXT_ARGS(plain.schema), TEXT_ARGS(plain.name));
}

/* Two source tables of one name may not share a definition. */
static bool is_claimed(const struct map *tables, struct text name, const struct row_entry *entry)
{
    map_each (each, tables) {
        const struct loaded_table *known = each->value;
        if (text_equal(known->table.name, name) &&
            id_set_has(&known->table.ids.of[kind_of(entry)], entry->definition))
            return true;
    }
    return false;
}

static void add_membership(struct loader *loader, struct map *made, struct text id,
                           struct row_entry *entry)
{
    struct loaded_table *known = map_get(made, id);
    enum definition_kind kind = kind_of(entry);
    if (known && id_set_has(&known->table.ids.of[kind], entry->definition)) return;
    struct text name = known ? known->table.name : table_behind(loader, entry);
    const struct definition *definition = definition_of(loader, entry);
    if (!name.data || !definition || !definition_reads(definition, name) ||
        is_claimed(&loader->tables, name, entry) || is_claimed(made, name, entry))
        return;

    if (!known) {
        known = arena_new(&loader->arena, struct loaded_table);
        known->table = (struct source_table){
            .id = oid_of(item_oid(id)), .stream = loader->stream.id, .name = name};
        map_add(made, id, NULL)->value = known;
    }
    struct id_set *ids = &known->table.ids.of[kind];
    *ids = id_set_union(&loader->arena, ids, &(struct id_set){&entry->definition, 1});
}

enum status loader_supply_tables(struct loader *loader)
{
    struct map made = {.arena = &loader->arena};
    map_each (each, &loader->rows) {
        struct traced_row *row = each->value;
        if (map_find(&loader->tables, row->source_table)) continue;
        vector_each (entry, &row->entries) add_membership(loader, &made, row->source_table, entry);
    }
    enum status status = STATUS_OK;
    map_each (each, &made) {
        const struct loaded_table *known = each->value;
        if (status == STATUS_OK) status = loader_add_table(loader, known->table);
    }
    return status;
}

/* A source record's `buckets` or `lookups`. */
static struct text entries_of(struct loader *loader, const struct traced_row *row,
                              enum definition_kind kind)
{
    struct buffer out = {.arena = &loader->arena};
    size_t start = doc_begin(&out), count = 0;
    vector_each (entry, &row->entries) {
        if (kind_of(entry) != kind) continue;
        char digits[DEFINITION_HEX_BYTES];
        struct text hex = definition_hex(entry->definition, digits);
        if (kind == DEFINITION_LOOKUP)
            record_put_lookup(&out, count++, hex, entry->lookup);
        else
            record_put_bucket(&out, count++, hex, entry->bucket, entry->table, entry->id);
    }
    return doc_end(&out, start);
}

static enum status supply_record(struct loader *loader, const struct traced_row *row)
{
    const struct loaded_table *known = map_get(&loader->tables, row->source_table);
    struct record_set *set = known ? known->records : NULL;
    const struct row_entry *first = &row->entries.items[0];
    struct loaded_row loaded = {.table = set ? known->table.name : first->table,
                                .key = row->key,
                                .id = first->id,
                                .is_unreachable = !set};
    if (set) loaded.stand_in = loader_stand_in(loader, row, loaded.table);
    if (loaded.table.data)
        loader->listener->see(loader->listener,
                              &(struct run_event){EVENT_LOADED, .loaded = &loaded});
    if (!set) return STATUS_OK;

    struct record record = {.key = row->key};
    record_fill(set, &record, entries_of(loader, row, DEFINITION_BUCKET), (struct text){0},
                entries_of(loader, row, DEFINITION_LOOKUP));
    transaction_add(&loader->transaction, WRITE_REPLACE, &set->target->records, record.document);
    return loader_pace(loader, record.document.size);
}

enum status loader_supply_records(struct loader *loader)
{
    enum status status = STATUS_OK;
    map_each (each, &loader->rows) {
        const struct traced_row *row = each->value;
        if (status == STATUS_OK && !row->has_record && row->entries.count)
            status = supply_record(loader, row);
    }
    return status;
}
