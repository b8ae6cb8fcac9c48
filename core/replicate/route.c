#include "core/replicate/route.h"

#include "core/base/number.h"
#include "core/replicate/job.h"
#include "core/rules/table_index.h"

const struct reader *readers_find(const struct readers *readers, struct text hex)
{
    for (size_t i = 0; i < readers->count; i++)
        if (text_equal(readers->items[i].hex, hex)) return &readers->items[i];
    return NULL;
}

static int compare_readers(const void *a, const void *b)
{
    return compare_i64(((const struct reader *)a)->id, ((const struct reader *)b)->id);
}

static struct readers readers_of(struct writer *writer, enum definition_kind kind,
                                 struct text table)
{
    VECTOR(struct reader) found = {.arena = &writer->arena};
    struct map ids = {.arena = &writer->arena};
    vector_each (config, &writer->configs) {
        definition_list reading = rules_reading(config->rules, kind, table, &writer->arena);
        vector_each (definition, &reading) {
            const struct mapped_definition *mapped =
                &config->mappings[kind].items[(*definition)->index];
            char digits[DEFINITION_HEX_BYTES];
            struct text hex = text_copy(&writer->arena, definition_hex(mapped->id, digits));
            if (map_add(&ids, hex, NULL)->number++) continue;
            vector_push(&found,
                        (struct reader){*definition, mapped->id, hex, mapped->bucket_prefix});
        }
    }
    if (writer->configs.items[0].rules->config->edition >= 3) vector_sort(&found, compare_readers);
    return (struct readers){found.items, found.count};
}

static struct readers readers_among(struct arena *arena, const struct readers *readers,
                                    const struct id_set *ids)
{
    struct readers kept = {arena_array(arena, struct reader, readers->count), 0};
    vector_each (reader, readers)
        if (id_set_has(ids, reader->id)) kept.items[kept.count++] = *reader;
    return kept;
}

static const source_table_list *stored_tables_named(const struct writer *writer, struct text table)
{
    static const source_table_list none;
    const source_table_list *tables = map_get(&writer->stored_tables, table);
    return tables ? tables : &none;
}

static bool id_is_covered(const struct writer *writer, struct text table, enum definition_kind kind,
                          int64_t id)
{
    const source_table_list *tables = stored_tables_named(writer, table);
    vector_each (stored, tables)
        if (id_set_has(&(*stored)->ids.of[kind], id)) return true;
    return false;
}

bool route_is_uncovered(struct writer *writer, const struct stored_configs *configs,
                        struct text table)
{
    vector_each (config, configs) {
        for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++) {
            definition_list reading = rules_reading(config->rules, kind, table, &writer->step);
            vector_each (definition, &reading) {
                int64_t id = config->mappings[kind].items[(*definition)->index].id;
                if (!id_is_covered(writer, table, kind, id)) return true;
            }
        }
    }
    return false;
}

static size_t count_source_tables(struct writer *writer, struct text table)
{
    size_t count = route_is_uncovered(writer, &writer->configs, table);
    const source_table_list *tables = stored_tables_named(writer, table);
    vector_each (stored, tables) {
        bool in_use = false;
        vector_each (config, &writer->configs) in_use |= memberships_serve(&(*stored)->ids, config);
        count += in_use;
    }
    return count;
}

static struct route *route_new(struct writer *writer, struct text table)
{
    struct route *route = arena_new(&writer->arena, struct route);
    route->table = text_copy(&writer->arena, table);
    route->targets.arena = &writer->arena;
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++)
        route->wanted[kind] = readers_of(writer, kind, table);
    return route;
}

struct route *route_for(struct writer *writer, struct text table)
{
    struct route *route = writer->latest_route;
    if (route && text_equal(route->table, table)) return route;

    route = map_get(&writer->routes, table);
    if (!route) {
        route = route_new(writer, table);
        route->source_tables = count_source_tables(writer, table);
        map_add(&writer->routes, route->table, NULL)->value = route;
    }
    return writer->latest_route = route;
}

static struct target target_of(struct writer *writer, const struct route *route,
                               const struct source_table *table)
{
    struct target target = {.id = table->id, .records = source_table_records(table)};
    for (enum definition_kind kind = 0; kind <= DEFINITION_EVENT; kind++)
        target.readers[kind] =
            readers_among(&writer->arena, &route->wanted[kind], &table->ids.of[kind]);
    return target;
}

struct route *route_through(struct writer *writer, const struct source_table *table)
{
    struct route *route = route_new(writer, table->name);
    struct target target = target_of(writer, route, table);
    memcpy(route->wanted, target.readers, sizeof route->wanted);
    if (readers_keep_rows(target.readers)) vector_push(&route->targets, target);
    route->source_tables = 1;
    route->state = ROUTE_RESOLVED;
    return route;
}

enum status route_resolve(struct writer *writer, struct route *route, enum table_origin origin)
{
    struct source_tables in_use;
    enum status status = source_tables_reconcile(writer->context, &writer->configs, route->table,
                                                 origin, &writer->step, &in_use);
    if (status != STATUS_OK) return status;

    vector_each (table, &in_use) {
        if (writer->start != STARTED && oid_compare(&table->id, &writer->newest_at_start) > 0)
            writer->newest_at_start = table->id;
        struct target target = target_of(writer, route, table);
        if (readers_keep_rows(target.readers)) vector_push(&route->targets, target);
    }
    route->source_tables = in_use.count;
    route->state = ROUTE_RESOLVED;
    return STATUS_OK;
}
