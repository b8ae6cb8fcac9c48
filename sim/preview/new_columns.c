/* Many users may share a large bucket, so the rows of it that could show a new column are found
 * once. A user then costs a visit to those, and mostly only to the first. */
#include "sim/preview/new_columns.h"

enum exposure { HIDDEN, COMPUTED_FROM, SENT_AS_IT_IS };

struct widened_row {
    const struct synced_row *row;
    const struct placement *placement;
};

/* The rows that one query puts in a bucket, with a column that some old bucket had them without. */
struct widening {
    const struct select *select;
    VECTOR(struct widened_row) rows;
    const struct indexed_bucket *cover; /* An old bucket that had them all with those columns. */
};

typedef VECTOR(struct widening) widening_list;

static bool reads_column(const struct expr *expr, struct text name)
{
    if (!expr) return false;
    bool reads = expr->kind == EXPR_COLUMN && text_equal(expr->name, name);
    for (size_t i = 0; i < expr->count && !reads; i++)
        reads = reads_column(expr->operands[i], name);
    return reads;
}

static enum exposure exposure_of(const struct select *select, struct text name)
{
    enum exposure exposure = HIDDEN;
    vector_each (column, &select->columns) {
        if (!column->expr) return SENT_AS_IT_IS;
        if (!reads_column(column->expr, name)) continue;
        if (column->expr->kind == EXPR_COLUMN) return SENT_AS_IT_IS;
        exposure = COMPUTED_FROM;
    }
    return exposure;
}

static bool shows_more(const struct placement *one, const struct placement *other)
{
    if (one->data_hash == other->data_hash) return false;
    for (struct doc_cursor field = doc_fields(one->source->row); doc_next(&field);)
        if (exposure_of(one->select, field.name) > exposure_of(other->select, field.name))
            return true;
    return false;
}

static bool is_old(const struct config_index *old, const struct placement *placement)
{
    const struct definition *definition = placement->bucket->definition;
    return rules_find(old->rules, DEFINITION_BUCKET, definition->name) == definition;
}

static bool widens(const struct config_index *old, struct widened_row placed)
{
    for (const struct placement *other = placed.row->placements; other; other = other->next)
        if (shows_more(placed.placement, other) && is_old(old, other)) return true;
    return false;
}

static bool covers(const struct indexed_bucket *bucket, const struct widening *widening)
{
    vector_each (placed, &widening->rows) {
        const struct placement *other = placed->row->placements;
        while (other && (other->bucket != bucket || shows_more(placed->placement, other)))
            other = other->next;
        if (!other) return false;
    }
    return true;
}

static void add_row(widening_list *widenings, struct widened_row placed)
{
    size_t i = 0;
    while (i < widenings->count && widenings->items[i].select != placed.placement->select) i++;
    if (i == widenings->count)
        vector_push(widenings, (struct widening){.select = placed.placement->select,
                                                 .rows.arena = widenings->arena});
    vector_push(&widenings->items[i].rows, placed);
}

static const widening_list *widenings_of(const struct config_index *old,
                                         const struct indexed_bucket *bucket)
{
    struct arena *arena = old->space->arena;
    struct text key = {(const char *)&bucket->number, sizeof bucket->number};
    struct map_entry *memo = map_add(&old->space->widenings, key, NULL);
    if (memo->value) return memo->value;

    widening_list widenings = {.arena = arena};
    vector_each (row, &bucket->rows)
        for (const struct placement *each = (*row)->placements; each; each = each->next)
            if (each->bucket == bucket && widens(old, (struct widened_row){*row, each}))
                add_row(&widenings, (struct widened_row){*row, each});
    vector_each (widening, &widenings)
        for (const struct placement *each = widening->rows.items->row->placements;
             each && !widening->cover; each = each->next)
            if (is_old(old, each) && covers(each->bucket, widening)) widening->cover = each->bucket;
    return memo->value = arena_copy(arena, &widenings, sizeof widenings);
}

/* The user's old buckets have the stamp. Gives whether the row shows a new column. */
static bool name_columns(struct widened_row placed, int64_t stamp, struct map *names)
{
    bool has_new = false;
    for (struct doc_cursor field = doc_fields(placed.placement->source->row); doc_next(&field);) {
        enum exposure exposure = exposure_of(placed.placement->select, field.name);
        bool had_row = false, had_column = false;
        for (const struct placement *each = placed.row->placements; each; each = each->next) {
            if (each->bucket->stamp != stamp) continue;
            had_row = true;
            had_column |= exposure_of(each->select, field.name) >= exposure;
        }
        if (!had_row) return false;
        if (had_column) continue;
        has_new = true;
        map_add(names,
                text_format(names->arena, "%.*s.%.*s", TEXT_ARGS(placed.row->table),
                            TEXT_ARGS(field.name)),
                NULL);
    }
    return has_new;
}

text_list columns_gained(const struct config_index *old, const bucket_list *before,
                         const bucket_list *after, struct arena *arena)
{
    int64_t stamp = ++old->space->stamp;
    vector_each (bucket, before) (*bucket)->stamp = stamp;
    struct map names = {.arena = arena};
    vector_each (bucket, after) {
        const widening_list *widenings = widenings_of(old, *bucket);
        vector_each (widening, widenings) {
            if (widening->cover && widening->cover->stamp == stamp) continue;
            vector_each (placed, &widening->rows)
                if (name_columns(*placed, stamp, &names)) break;
        }
    }
    text_list sorted = {.arena = arena};
    map_each (name, &names) vector_push(&sorted, name->key);
    text_list_sort(&sorted);
    return sorted;
}
