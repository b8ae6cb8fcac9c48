#include "core/rules/table_index.h"

#include "core/base/number.h"

#define ANY_WILDCARD TEXT("%")

/* What follows the last dot. A pattern with no wildcard shares that with every table it matches,
 * whichever dot ends the schema. */
static struct text last_part(struct text name) { return text_after_last(name, '.'); }

static void index_definition(struct map *index, struct definition *definition)
{
    vector_each (pattern, &definition->tables) {
        struct text key =
            table_pattern_is_wildcard(pattern) ? ANY_WILDCARD : last_part(pattern->name);
        struct map_entry *entry = map_add(index, key, NULL);
        if (!entry->value) entry->value = arena_new(index->arena, definition_list);
        definition_list *list = entry->value;
        list->arena = index->arena;
        vector_push(list, definition);
    }
}

void rules_index_tables(struct rules *rules, struct arena *arena)
{
    for (size_t kind = 0; kind < DEFINITION_KINDS; kind++) {
        rules->by_table[kind].arena = arena;
        vector_each (definition, &rules->definitions[kind])
            index_definition(&rules->by_table[kind], *definition);
    }
}

static int compare_places(const void *a, const void *b)
{
    return compare_i64((int64_t)(*(struct definition *const *)a)->index,
                       (int64_t)(*(struct definition *const *)b)->index);
}

definition_list rules_reading(const struct rules *rules, enum definition_kind kind,
                              struct text source_table, struct arena *arena)
{
    definition_list found = {.arena = arena};
    const struct text keys[] = {last_part(source_table), ANY_WILDCARD};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const definition_list *candidates = map_get(&rules->by_table[kind], keys[i]);
        if (!candidates) continue;
        vector_each (definition, candidates)
            if (definition_reads(*definition, source_table)) vector_push(&found, *definition);
    }
    vector_sort(&found, compare_places);

    size_t distinct = 0;
    vector_each (definition, &found)
        if (distinct == 0 || found.items[distinct - 1] != *definition)
            found.items[distinct++] = *definition;
    found.count = distinct;
    return found;
}
