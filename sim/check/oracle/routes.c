#include "sim/check/oracle/routes.h"

#include "sim/check/oracle/query_plan.h"

struct finder finder_new(struct source_history *source, struct arena *arena, int64_t since)
{
    return (struct finder){arena, since, ++source->finders, {.arena = arena}};
}

static void take_row(struct finder *finder, struct past_row *row)
{
    if (row->found_by != finder->serial) vector_push(&finder->rows, row);
    row->found_by = finder->serial;
}

/* In `keys`, a key's number is 1 if a row that has changed leads to it. */
static void seek(struct map *keys, const struct probe *probe, struct query_run *run, bool is_new)
{
    key_list sought = probe_sought_keys(probe, run);
    vector_each (key, &sought) map_add(keys, *key, NULL)->number |= is_new;
}

/* From the keys of one table to those of the next. */
static struct map follow(struct finder *finder, struct query_run *run, const struct map *keys,
                         const struct probe *probe, const struct probe *next)
{
    struct map next_keys = {.arena = finder->arena};
    map_each (key, keys) {
        struct row_cursor cursor = probe_open(probe, run, key->key, finder->since);
        for (const struct past_version *row; (row = row_cursor_next(&cursor));) {
            bool has_changed = row->lsn > finder->since || !version_is_in_force(row, run->lsn);
            query_bind_row(run, probe->from, row);
            seek(&next_keys, next, run, key->number || has_changed);
        }
    }
    return next_keys;
}

static void walk(struct finder *finder, struct query_run *run, const probe_list *route,
                 bool is_main, bool is_all_new)
{
    struct map keys = {.arena = finder->arena};
    seek(&keys, route->items[0], run, is_main && is_all_new);
    for (size_t i = 1; i < route->count; i++)
        keys = follow(finder, run, &keys, route->items[i - 1], route->items[i]);
    map_each (key, &keys) {
        if (!key->number && !is_main) continue;
        struct row_cursor cursor = probe_open(*vector_last(route), run, key->key, finder->since);
        cursor.skips_unchanged = !key->number;
        for (const struct past_version *row; (row = row_cursor_next(&cursor));)
            take_row(finder, row->row);
    }
}

void routes_find(struct finder *finder, const struct query_run *asking, bool is_all_new)
{
    struct query_run run = *asking;
    run.scope.arena = finder->arena;
    vector_each (branch, &run.query->branches) {
        if (!conditions_hold(&run, &branch->gates)) continue;
        for (size_t i = 0; i < branch->routes.count; i++)
            if (i == branch->main || finder->since < run.lsn)
                walk(finder, &run, &branch->routes.items[i], i == branch->main, is_all_new);
    }
}

void routes_find_any(struct finder *finder, const struct query_run *asking, bool is_all_new)
{
    struct query_run run = *asking;
    run.scope.arena = finder->arena;
    walk(finder, &run, &run.query->all_rows, true, is_all_new);
}

key_list routes_keys(struct query_run *run, const struct past_version *row)
{
    key_list all = {.arena = run->scope.arena};
    vector_each (branch, &run->query->branches) {
        const probe_list *route = &branch->routes.items[branch->main];
        REQUIRE(route->count == 1);
        const struct probe *probe = route->items[0];
        key_list keys = row ? probe_row_keys(probe, run, row) : probe_sought_keys(probe, run);
        vector_each (key, &keys) vector_push(&all, *key);
    }
    return all;
}

size_t routes_count_joinable(struct query_run *run)
{
    struct finder finder = finder_new(run->source, run->scope.arena, run->lsn);
    vector_each (join, &run->query->joins) {
        key_list keys = probe_sought_keys(join->probe, run);
        vector_each (key, &keys) {
            struct row_cursor cursor = probe_open(join->probe, run, *key, run->lsn);
            for (const struct past_version *row; (row = row_cursor_next(&cursor));) {
                query_bind_row(run, join->probe->from, row);
                if (conditions_hold(run, &join->filters)) take_row(&finder, row->row);
            }
        }
    }
    return finder.rows.count;
}
