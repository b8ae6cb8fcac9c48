/* The rows that a `load` brings into the source. */
#include "sim/service/event.h"
#include "sim/world/source_rows.h"

static struct text typed_spelling(struct buffer *scratch, struct bson_item key)
{
    scratch->size = 0;
    doc_put(scratch, "", key);
    return buffer_text(scratch);
}

static void name_loaded(struct source_db *source, struct source_table_rows *table, struct text name,
                        struct keyed_row *keyed)
{
    size_t known = table->loaded_by_name.count;
    struct map_entry *entry = map_add(&table->loaded_by_name, name, &source->arena);
    entry->value = table->loaded_by_name.count > known || entry->value == keyed ? keyed : NULL;
}

void source_db_adopt(struct source_db *source, const struct loaded_row *row)
{
    struct source_table_rows *table = source_table_named(source, row->table);
    struct map_entry *entry =
        map_add(&table->loaded_by_key, typed_spelling(&source->scratch, row->key), &source->arena);
    if (!entry->value) {
        struct loaded_key *fresh = arena_new(&source->arena, struct loaded_key);
        *fresh = (struct loaded_key){{.key = item_copy(&source->arena, row->key), .loaded = fresh},
                                     .table = table->name,
                                     .is_unchanged = true,
                                     .is_unreachable = true};
        entry->value = &fresh->keyed;
        list_key(table, &fresh->keyed);
        vector_push(&source->loaded, fresh);
    }
    struct keyed_row *keyed = entry->value;
    keyed->loaded->is_unreachable &= row->is_unreachable;
    /* For a MongoDB source, the service stores an empty document in place of the columns. */
    if (row->row.data && doc_count(row->row))
        keyed->loaded->row = text_copy(&source->arena, row->row);
    if (row->stand_in.data) keyed->loaded->stand_in = text_copy(&source->arena, row->stand_in);

    struct bson_item key = row->key;
    bool is_plain = key.type == ITEM_STRING || item_is_integer(key) || key.type == ITEM_OID;
    name_loaded(source, table, source_key_spelling(&source->scratch, key), keyed);
    if (!is_plain && row->id.data) name_loaded(source, table, row->id, keyed);
}

struct source_entry source_db_loaded_row(const struct source_db *source, size_t index)
{
    const struct loaded_key *loaded = source->loaded.items[index];
    return (struct source_entry){ENTRY_INSERT, .table = loaded->table, .key = loaded->keyed.key,
                                 .row = loaded->row};
}

enum status source_db_allow_deploy(const struct source_db *source, struct error *error)
{
    vector_each (loaded, &source->loaded)
        if ((*loaded)->is_unreachable)
            return error_set(error, STATUS_BAD_INPUT,
                             "a deploy would lose the loaded rows of %.*s, as the dump does not "
                             "say which source table they came from: load one that has the sync "
                             "config and the source records",
                             TEXT_ARGS((*loaded)->table));
    return STATUS_OK;
}

const struct map_entry *source_find_loaded(struct source_db *source,
                                           const struct source_table_rows *table,
                                           struct bson_item key)
{
    if (!table->loaded_by_key.count) return NULL;
    const struct map_entry *exact =
        map_find(&table->loaded_by_key, typed_spelling(&source->scratch, key));
    return exact ? exact
                 : map_find(&table->loaded_by_name, source_key_spelling(&source->scratch, key));
}
