#include "core/deploy/assign.h"

#include "core/base/number.h"
#include "core/rules/value.h"

int64_t deploy_storage_version(const struct knobs *knobs, const struct rules *rules)
{
    return rules->config->storage_version ? rules->config->storage_version : knobs->storage_version;
}

const char *deploy_why_full(const struct knobs *knobs, const struct stored_config *active,
                            const struct rules *next)
{
    int64_t next_version = deploy_storage_version(knobs, next);
    if (active->storage_version < STORAGE_VERSION_FIRST_INCREMENTAL)
        return "the old config does not use storage version 3 or 4";
    if (next_version < STORAGE_VERSION_FIRST_INCREMENTAL)
        return "the new config does not use storage version 3 or 4";
    /* The service joins only a stream with the same number, although 3 and 4 are one format. */
    if (next_version != active->storage_version) return "the storage version changes";
    if (knobs->source != SOURCE_MONGODB) return "the source database is not MongoDB";
    if (active->rules->config->edition != 3) return "the old config is not edition 3";
    if (next->config->edition != 3) return "the new config is not edition 3";
    if (config_option_difference(active->rules->config, next->config).data)
        return "the options under `config` are not written alike";
    return NULL;
}

static int compare_names(const void *a, const void *b)
{
    struct text left = (*(struct mapped_definition *const *)a)->name;
    struct text right = (*(struct mapped_definition *const *)b)->name;
    return utf16_compare(left, right);
}

static void number_by_name(struct mapping *mapping, struct arena *arena)
{
    VECTOR(struct mapped_definition *) sorted = {.arena = arena};
    vector_each (mapped, mapping) vector_push(&sorted, mapped);
    vector_sort(&sorted, compare_names);
    for (size_t i = 0; i < sorted.count; i++) sorted.items[i]->id = (int64_t)i + 1;
}

static int64_t highest_id(const struct stored_configs *history, enum definition_kind kind)
{
    int64_t highest = 0;
    for (size_t i = 0; history && i < history->count; i++)
        vector_each (mapped, &history->items[i].mappings[kind])
            highest = max_i64(highest, mapped->id);
    return highest;
}

/* The id that `fresh` takes over from the active config, or 0. */
static int64_t reused_id(const struct knobs *knobs, const struct stored_config *active,
                         const struct definition *fresh)
{
    const struct definition *stored =
        active ? rules_find(active->rules, fresh->kind, fresh->name) : NULL;
    if (!stored || !definition_equal(stored, fresh, (enum event_mode)knobs->event_equality))
        return 0;
    return active->mappings[fresh->kind].items[stored->index].id;
}

void deploy_assign_ids(const struct knobs *knobs, const struct rules *next,
                       const struct stored_config *active, const struct stored_configs *history,
                       struct arena *arena, struct mapping mappings[DEFINITION_KINDS])
{
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
        const definition_list *definitions = &next->definitions[kind];
        struct mapping *mapping = &mappings[kind];
        mapping->items = arena_array(arena, struct mapped_definition, definitions->count);
        mapping->count = definitions->count;

        int64_t highest = highest_id(history, kind);
        for (size_t i = 0; i < definitions->count; i++) {
            int64_t id = reused_id(knobs, active, definitions->items[i]);
            mapping->items[i].name = definitions->items[i]->name;
            mapping->items[i].id = id ? id : ++highest;
        }
        if (next->config->edition < 3) number_by_name(mapping, arena);
    }
}
