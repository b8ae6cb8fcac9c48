#include "sim/check/oracle/source_history.h"

#include "core/base/number.h"

void source_history_free(struct source_history *history)
{
    map_each (entry, &history->tables) {
        struct past_table *table = entry->value;
        if (!table) continue;
        map_free(&table->rows);
        vector_free(&table->changes);
    }
    map_free(&history->tables);
    vector_free(&history->changes);
    buffer_free(&history->key);
    arena_free(&history->scratch);
}

static struct past_table *table_of(struct source_history *history, struct text name)
{
    struct map_entry *entry = map_add(&history->tables, name, history->arena);
    if (!entry->value) {
        struct past_table *table = entry->value = arena_new(history->arena, struct past_table);
        table->name = entry->key;
    }
    return entry->value;
}

static struct past_row *row_of(struct source_history *history, struct past_table *table,
                               struct bson_item key)
{
    history->key.size = 0;
    doc_put(&history->key, "", key);
    struct map_entry *entry = map_add(&table->rows, buffer_text(&history->key), history->arena);
    if (!entry->value) {
        struct past_row row = {.table = table, .key = key};
        entry->value = arena_copy(history->arena, &row, sizeof row);
    }
    return entry->value;
}

struct past_row *source_history_row(struct source_history *history, struct text table,
                                    struct bson_item key)
{
    return row_of(history, table_of(history, table), key);
}

static void add_version(struct source_history *history, struct past_table *table,
                        struct past_row *row, struct text bson)
{
    if (!bson.data && !version_is_row(row->newest)) return;
    struct past_version *version = arena_alloc(history->arena, sizeof *version);
    *version = (struct past_version){history->lsn, bson, row, .older = row->newest};
    if (row->newest) row->newest->newer = version;
    row->newest = version;
    vector_push(&table->changes, version);
    vector_push(&history->changes, version);
}

static void take_change(struct source_history *history, const struct source_entry *change)
{
    const struct text gone = {0};
    struct past_table *table = table_of(history, change->table);
    if (change->kind == ENTRY_TRUNCATE) {
        for (; table->truncated < table->changes.count; table->truncated++)
            add_version(history, table, table->changes.items[table->truncated]->row, gone);
        return;
    }
    if (change->old_key.type != ITEM_MISSING)
        add_version(history, table, row_of(history, table, change->old_key), gone);
    add_version(history, table, row_of(history, table, change->key),
                change->kind == ENTRY_DELETE ? gone : change->row);
}

void source_history_reach(struct source_history *history, int64_t lsn)
{
    while (history->lsn == 0 && history->loaded < history->source->loaded.count) {
        struct source_entry row = source_db_loaded_row(history->source, history->loaded++);
        take_change(history, &row);
    }
    while (history->lsn < min_i64(lsn, source_db_head(history->source))) {
        struct source_entry entry = source_db_entry(history->source, ++history->lsn);
        if (!entry_is_marker(&entry)) take_change(history, &entry);
    }
}

int64_t source_first_change(const struct source_db *source, int64_t after, int64_t until)
{
    for (int64_t at = max_i64(after, 0); at < min_i64(until, source->last_change); at++) {
        struct source_entry entry = source_db_entry(source, at + 1);
        if (!entry_is_marker(&entry)) return entry.lsn;
    }
    return 0;
}

const struct past_version *past_row_at(const struct past_row *row, int64_t lsn)
{
    const struct past_version *version = row->newest;
    while (version && version->lsn > lsn) version = version->older;
    return version;
}

static size_t count_through(const version_list *changes, int64_t lsn)
{
    size_t low = 0, high = changes->count;
    if (high == 0 || (*vector_last(changes))->lsn <= lsn) return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (changes->items[middle]->lsn <= lsn)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

version_list changes_between(const version_list *changes, int64_t after, int64_t until)
{
    size_t start = count_through(changes, after), end = count_through(changes, until);
    if (start >= end) return (version_list){0};
    return (version_list){.items = changes->items + start, .count = end - start};
}

struct change_reader change_reader_new(const struct table_pattern *pattern)
{
    return (struct change_reader){.pattern = pattern, .lsn = BEFORE_ALL_ROWS};
}

static void try_table(struct change_reader *reader, const struct past_table *table)
{
    if (!table || !table_pattern_matches(reader->pattern, table->name)) return;
    reader->table = table;
    reader->tables_matched++;
}

/* A pattern with no wildcard can match only `name` and `schema.name`. */
static void find_named_tables(struct change_reader *reader, struct source_history *history)
{
    const struct table_pattern *pattern = reader->pattern;
    history->key.size = 0;
    buffer_append(&history->key, pattern->schema.data ? pattern->schema : TEXT("public"));
    buffer_byte(&history->key, '.');
    buffer_append(&history->key, pattern->name);
    reader->tables_matched = 0;
    try_table(reader, map_get(&history->tables, pattern->name));
    try_table(reader, map_get(&history->tables, buffer_text(&history->key)));
    reader->tables_seen = history->tables.used;
}

version_list change_reader_take(struct change_reader *reader, struct source_history *history)
{
    if (reader->tables_seen < history->tables.used &&
        table_pattern_names_one_table(reader->pattern))
        find_named_tables(reader, history);
    /* No table is ever removed, so the new ones are the map's last entries. */
    while (reader->tables_seen < history->tables.used)
        try_table(reader, history->tables.entries[reader->tables_seen++].value);
    if (!reader->table) return (version_list){0};
    const version_list *all =
        reader->tables_matched > 1 ? &history->changes : &reader->table->changes;
    version_list changes = changes_between(all, reader->lsn, INT64_MAX);
    if (changes.count) reader->lsn = (*vector_last(&changes))->lsn;
    return changes;
}
