/* A change marks the old row as removed and appends the new one, so that rows keep their places. */
#include "sim/preview/source_view.h"

#include "sim/preview/row_search.h"

struct viewed_table {
    struct map places; /* Of the present rows, by the key's type and value. */
    size_t indexed;    /* The index has the rows before this place. */
    bool has_changed;
};

/* One update. */
struct follower {
    struct source_view *view;
    VECTOR(struct text) changed; /* Names of tables. */
    struct data_table *table;
    struct viewed_table *viewed;
};

static void turn_to(struct follower *follower, struct text name)
{
    struct source_view *view = follower->view;
    struct map_entry *entry = map_add(&view->tables, name, &view->arena);
    if (!entry->value) {
        struct viewed_table fresh = {.places.arena = &view->arena};
        entry->value = arena_copy(&view->arena, &fresh, sizeof fresh);
    }
    follower->viewed = entry->value;
    follower->table = dataset_add_table(&view->dataset, name);
}

static void note_change(struct follower *follower, struct text name)
{
    turn_to(follower, name);
    if (!follower->viewed->has_changed) vector_push(&follower->changed, name);
    follower->viewed->has_changed = true;
}

static struct text typed_key(struct source_view *view, struct bson_item key)
{
    view->key.size = 0;
    doc_put(&view->key, "", key);
    return buffer_text(&view->key);
}

static void remove_row(struct follower *follower, struct text key)
{
    struct viewed_table *viewed = follower->viewed;
    const struct map_entry *place = map_find(&viewed->places, key);
    if (!place) return;
    struct source_row *row = &follower->table->rows.items[place->number];
    if (follower->view->is_indexed && (size_t)place->number < viewed->indexed)
        index_remove_row(&follower->view->index, follower->table, row);
    *row = (struct source_row){0};
    follower->table->removed++;
    map_remove(&viewed->places, key);
}

static void put_row(struct follower *follower, struct source_row row)
{
    struct text key = typed_key(follower->view, row.key);
    remove_row(follower, key);
    map_add(&follower->viewed->places, key, &follower->view->arena)->number =
        (int64_t)follower->table->rows.count;
    vector_push(&follower->table->rows, row);
}

static void follow_entry(struct follower *follower, struct source_db *source,
                         const struct source_entry *entry)
{
    note_change(follower, entry->table);
    if (entry->kind == ENTRY_TRUNCATE) {
        map_each (place, &follower->viewed->places) remove_row(follower, place->key);
        map_free(&follower->viewed->places);
        return;
    }
    if (entry->old_key.type != ITEM_MISSING)
        remove_row(follower, typed_key(follower->view, entry->old_key));
    /* The row in the log may be a stand-in for a loaded row whose columns are unknown. */
    if (entry->kind == ENTRY_DELETE)
        remove_row(follower, typed_key(follower->view, entry->key));
    else
        put_row(follower,
                (struct source_row){entry->key, source_db_row(source, entry->table, entry->key)});
}

/* Done once most of the table is removed rows, so that each removal pays for its share. */
static void close_gaps(struct follower *follower)
{
    source_row_list *rows = &follower->table->rows;
    size_t kept = 0;
    vector_each (row, rows) {
        if (source_row_is_removed(row)) continue;
        map_find(&follower->viewed->places, typed_key(follower->view, row->key))->number =
            (int64_t)kept;
        rows->items[kept++] = *row;
    }
    rows->count = kept;
    follower->table->removed = 0;
    searches_forget(&follower->view->space, follower->table);
}

static enum status index_new_rows(struct follower *follower, struct error *error)
{
    struct data_table *table = follower->table;
    size_t first = follower->viewed->indexed;
    for (size_t i = first; i < table->rows.count; i++)
        if (!source_row_is_removed(&table->rows.items[i]) && !table->rows.items[i].row.data)
            return error_set(error, STATUS_BAD_INPUT,
                             "this needs the source's rows, but the dump lacks the columns of "
                             "those that it loaded into table %.*s",
                             TEXT_ARGS(table->name));
    enum status status = index_add_rows(&follower->view->index, table, first, error);
    if (table->removed > table->rows.count / 2) close_gaps(follower);
    follower->viewed->indexed = table->rows.count;
    follower->viewed->has_changed = false;
    return status;
}

static void clear_index(struct follower *follower, const struct config_index *wanted)
{
    struct source_view *view = follower->view;
    arena_reset(&view->index_arena);
    view->space = row_space_new(&view->index_arena);
    view->index = *wanted;
    view->index.dataset = &view->dataset;
    view->index.space = &view->space;
    index_begin(&view->index);
    follower->changed.count = 0;
    vector_each (table, &view->dataset.tables) {
        turn_to(follower, table->name);
        follower->viewed->indexed = 0;
        vector_push(&follower->changed, table->name);
    }
}

enum status source_view_update(struct source_view *view, struct source_db *source,
                               const struct config_index *wanted, struct arena *scratch,
                               struct error *error)
{
    /* Loaded rows come before all of the log. */
    if (view->loaded_rows != source->loaded.count) source_view_free(view);
    view->dataset.tables.arena = view->tables.arena = view->key.arena = &view->arena;
    view->is_indexed &= view->index.rules == wanted->rules &&
                        view->index.drops_falsy_keys == wanted->drops_falsy_keys &&
                        view->index.knobs.row_max_chars == wanted->knobs.row_max_chars;

    struct follower follower = {view, .changed.arena = scratch};
    while (view->loaded_rows < source->loaded.count) {
        struct source_entry entry = source_db_loaded_row(source, view->loaded_rows++);
        follow_entry(&follower, source, &entry);
    }
    while (view->lsn < source->last_change) {
        struct source_entry entry = source_db_entry(source, ++view->lsn);
        if (!entry_is_marker(&entry)) follow_entry(&follower, source, &entry);
    }

    if (!view->is_indexed) clear_index(&follower, wanted);
    view->index.knobs = wanted->knobs;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < follower.changed.count && status == STATUS_OK; i++) {
        turn_to(&follower, follower.changed.items[i]);
        status = index_new_rows(&follower, error);
    }
    view->is_indexed = status == STATUS_OK;
    return status;
}

void source_view_free(struct source_view *view)
{
    arena_free(&view->index_arena);
    arena_free(&view->arena);
    *view = (struct source_view){0};
}
