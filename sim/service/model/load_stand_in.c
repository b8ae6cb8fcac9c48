/* The service keeps no columns for a MongoDB source, yet `patch` must be able to rewrite a loaded
 * row as it is. So a row is put together from the data of its PUTs. That row stands in for the real
 * one only if the loaded configs turn it into exactly the PUTs and lookups that the real one has.
 */
#include "core/rules/evaluate.h"
#include "sim/results/value.h"
#include "sim/service/model/loader.h"

struct trial {
    const struct traced_row *row;
    struct evaluation *evaluation;
    bool *is_given; /* For each of the row's entries. */
};

static bool gives_entry(struct trial *trial, struct row_entry given)
{
    bool is_known = false;
    for (size_t i = 0; i < trial->row->entries.count; i++) {
        const struct row_entry *entry = &trial->row->entries.items[i];
        if (entry->definition == given.definition && text_ends_with(entry->bucket, given.bucket) &&
            text_equal(entry->table, given.table) && text_equal(entry->id, given.id) &&
            text_equal(entry->lookup, given.lookup) && text_equal(entry->data, given.data))
            is_known = trial->is_given[i] = true;
    }
    return is_known;
}

static bool gives_only_known_entries(struct trial *trial, const struct definition *definition,
                                     int64_t id, struct text table, struct text columns)
{
    struct evaluation *evaluation = trial->evaluation;
    bool holds = true;
    if (definition->kind == DEFINITION_BUCKET) {
        evaluate_bucket(evaluation, definition, table, columns);
        vector_each (put, &evaluation->puts)
            holds &= gives_entry(
                trial, (struct row_entry){id, put->key, put->table, put->id, .data = put->data});
    } else {
        evaluate_lookup(evaluation, definition, table, columns);
        vector_each (entry, &evaluation->entries)
            holds &= gives_entry(
                trial, (struct row_entry){id, .lookup = entry->lookup, .data = entry->parameters});
    }
    return holds && !evaluation->failure;
}

static bool stands_in(struct loader *loader, const struct traced_row *row, struct text table,
                      struct text columns)
{
    struct evaluation *evaluation = &loader->evaluation;
    struct trial trial = {row, evaluation,
                          arena_array(&evaluation->arena, bool, row->entries.count)};
    bool holds = true;
    vector_each (config, &loader->configs)
        for (enum definition_kind kind = DEFINITION_BUCKET; kind <= DEFINITION_LOOKUP; kind++)
            vector_each (each, &config->rules->definitions[kind])
                holds = holds && gives_only_known_entries(
                                     &trial, *each, config->mappings[kind].items[(*each)->index].id,
                                     table, columns);
    for (size_t i = 0; i < row->entries.count; i++) holds &= trial.is_given[i];
    return holds;
}

/* The columns of all the row's PUTs. With `renames_id`, it also undoes MongoDB's `_id AS id`. */
static struct text merge_puts(const struct traced_row *row, bool renames_id, struct arena *arena)
{
    struct map names = {.arena = arena};
    struct buffer out = {.arena = arena};
    size_t start = doc_begin(&out);
    vector_each (entry, &row->entries) {
        struct bson_item data;
        struct error ignored;
        if (entry->lookup.data || !text_starts_with(entry->data, TEXT("{")) ||
            value_parse(entry->data, arena, &data, &ignored) != STATUS_OK)
            continue;
        for (struct doc_cursor column = doc_fields(data.bytes); doc_next(&column);) {
            struct text name = renames_id && text_is(column.name, "id") ? TEXT("_id") : column.name;
            if (map_add(&names, name, NULL)->number++ == 0)
                doc_put_named(&out, name, value_as_column(arena, column.item));
        }
    }
    return doc_end(&out, start);
}

struct text loader_stand_in(struct loader *loader, const struct traced_row *row, struct text table)
{
    evaluation_reset(&loader->evaluation);
    for (int renames_id = 0; renames_id < 2 && row->entries.count; renames_id++) {
        struct text columns = merge_puts(row, renames_id, &loader->evaluation.arena);
        if (stands_in(loader, row, table, columns)) return columns;
    }
    return (struct text){0};
}
