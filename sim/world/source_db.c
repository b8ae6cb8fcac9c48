#include "sim/world/source_db.h"

#include "core/base/hex.h"
#include "core/base/json.h"
#include "sim/world/source_rows.h"

/* A packed source_entry, a third of the size, because a long run logs millions of entries. */
struct logged_entry {
    uint8_t kind;
    bool ends_transaction;
    uint32_t table; /* Its place in `tables`, from 1. A marker has none. */
    int64_t time_ms;
    const struct keyed_row *keyed;
    union {
        const struct keyed_row *old_keyed;
        int64_t owner;
    };
    const char *row;
};

/* Gives the new entry, for the caller to complete. A marker has no table. */
static struct logged_entry *append(struct source_db *source, enum entry_kind kind,
                                   const struct source_table_rows *table,
                                   const struct keyed_row *keyed)
{
    vector_push(&source->log,
                (struct logged_entry){(uint8_t)kind, source->transaction_depth == 0,
                                      table ? table->number : 0, *source->now_ms, .keyed = keyed});
    if (table) source->last_change = source_db_head(source);
    return vector_last(&source->log);
}

static const struct logged_entry *logged_at(const struct source_db *source, int64_t lsn)
{
    REQUIRE(lsn >= 1 && lsn <= source_db_head(source));
    return &source->log.items[lsn - 1];
}

struct source_entry source_db_entry(const struct source_db *source, int64_t lsn)
{
    static const struct keyed_row none;
    const struct logged_entry *logged = logged_at(source, lsn);
    const struct source_table_rows *table =
        logged->table ? source->tables.items[logged->table - 1] : NULL;
    return (struct source_entry){.kind = logged->kind,
                                 .lsn = lsn,
                                 .time_ms = logged->time_ms,
                                 .ends_transaction = logged->ends_transaction,
                                 .table = table ? table->name : (struct text){0},
                                 .key = (logged->keyed ? logged->keyed : &none)->key,
                                 .old_key =
                                     (table && logged->old_keyed ? logged->old_keyed : &none)->key,
                                 .row = document_at(logged->row),
                                 .owner = table ? 0 : logged->owner};
}

bool source_db_change_time(const struct source_db *source, int64_t lsn, int64_t *time_ms)
{
    const struct logged_entry *logged = logged_at(source, lsn);
    *time_ms = logged->time_ms;
    return logged->table != 0;
}

struct source_table_rows *source_table_named(struct source_db *source, struct text name)
{
    if (source->latest_table && text_equal(source->latest_table->name, name))
        return source->latest_table;
    struct map_entry *entry = map_add(&source->tables_by_name, name, &source->arena);
    if (!entry->value) {
        struct source_table_rows *table = arena_new(&source->arena, struct source_table_rows);
        table->name = entry->key;
        entry->value = table;
        vector_push(&source->tables, table);
        table->number = (uint32_t)source->tables.count;
    }
    return source->latest_table = entry->value;
}

struct text source_key_spelling(struct buffer *scratch, struct bson_item key)
{
    if (key.type == ITEM_STRING) return key.bytes;
    scratch->size = 0;
    if (item_is_uuid(key)) {
        uuid_write(buffer_extend(scratch, UUID_TEXT_BYTES), key.bytes.data);
    } else if (key.bytes.data) {
        buffer_hex(scratch, key.bytes);
    } else if (key.type == ITEM_DOUBLE) {
        json_number(scratch, key.real);
    } else {
        buffer_i64(scratch, key.integer);
    }
    return buffer_text(scratch);
}

static struct text spelling_of(const void *item)
{
    const struct keyed_row *keyed = item;
    return (struct text){(const char *)(keyed + 1), keyed->spelling_size};
}

static struct keyed_row *key_spelt(struct source_table_rows *table, struct text spelling)
{
    return table ? rising_map_get(&table->by_spelling, spelling, spelling_of) : NULL;
}

static struct keyed_row *add_key(struct source_db *source, struct source_table_rows *table,
                                 struct bson_item key, struct text spelling)
{
    struct keyed_row *keyed = arena_alloc(&source->arena, sizeof *keyed + spelling.size + 1);
    *keyed = (struct keyed_row){.key = key, .spelling_size = (uint32_t)spelling.size};
    *text_write((char *)(keyed + 1), spelling) = '\0';
    keyed->key.bytes =
        key.type == ITEM_STRING ? spelling_of(keyed) : text_copy(&source->arena, key.bytes);
    rising_map_add(&table->by_spelling, keyed, spelling_of);
    return keyed;
}

static void clear_row(struct keyed_row *keyed)
{
    keyed->row = NULL;
    if (keyed->loaded) keyed->loaded->is_unchanged = false;
}

/* MongoDB treats int32 1 and int64 1 as the same key, and the service's compactor treats a UUID and
 * its text as the same key. Keys are therefore compared by their spelling. */
static enum status find_or_add(struct source_db *source, struct source_table_rows *table,
                               struct bson_item key, struct keyed_row **keyed, struct error *error)
{
    const struct map_entry *loaded = source_find_loaded(source, table, key);
    struct text spelling = source_key_spelling(&source->scratch, key);
    if (loaded) {
        *keyed = loaded->value;
        if (*keyed && !(*keyed)->loaded->is_unreachable) return STATUS_OK;
        error_set(error, STATUS_BAD_INPUT, "loaded row %.*s of table %.*s cannot be changed, as %s",
                  TEXT_ARGS(spelling), TEXT_ARGS(table->name),
                  *keyed ? "the dump does not say which query read it: load one that has the sync "
                           "config and the source tables"
                         : "several rows have that id: give its source key, with its type");
        return STATUS_BAD_INPUT;
    }
    *keyed = key_spelt(table, spelling);
    if (!*keyed) *keyed = add_key(source, table, key, spelling);
    if ((*keyed)->key.type == key.type) return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT,
                     "table %.*s already has a key %.*s of another type; two keys of a table may "
                     "not differ in type alone",
                     TEXT_ARGS(table->name), TEXT_ARGS(spelling));
}

static const char *store_row(struct source_db *source, struct source_table_rows *table,
                             struct keyed_row *keyed, struct text row)
{
    list_key(table, keyed);
    clear_row(keyed);
    return keyed->row = arena_copy(&source->arena, row.data, row.size);
}

enum status source_db_put(struct source_db *source, struct text table, struct bson_item key,
                          struct text row, struct error *error)
{
    struct source_table_rows *rows = source_table_named(source, table);
    struct keyed_row *keyed;
    enum status status = find_or_add(source, rows, key, &keyed, error);
    if (status != STATUS_OK) return status;
    enum entry_kind kind = is_present(keyed) ? ENTRY_UPDATE : ENTRY_INSERT;
    const char *stored = store_row(source, rows, keyed, row);
    append(source, kind, rows, keyed)->row = stored;
    return STATUS_OK;
}

enum status source_db_rekey(struct source_db *source, struct text table, struct bson_item old_key,
                            struct bson_item key, struct text row, struct error *error)
{
    struct source_table_rows *rows = source_table_named(source, table);
    struct keyed_row *old_keyed, *keyed;
    enum status status = find_or_add(source, rows, old_key, &old_keyed, error);
    if (status == STATUS_OK) status = find_or_add(source, rows, key, &keyed, error);
    if (status != STATUS_OK) return status;
    if (is_present(old_keyed) && !columns_of(old_keyed).data)
        return error_set(error, STATUS_BAD_INPUT,
                         "the dump lacks the columns of this loaded row: put it before the rekey");
    if (!is_present(old_keyed) || is_present(keyed)) {
        bool missing = !is_present(old_keyed);
        struct text spelling = source_key_spelling(&source->scratch, missing ? old_key : key);
        return error_set(error, STATUS_BAD_INPUT, "table %.*s %s row %.*s", TEXT_ARGS(table),
                         missing ? "has no" : "already has a", TEXT_ARGS(spelling));
    }
    clear_row(old_keyed);
    const char *stored = store_row(source, rows, keyed, row);
    struct logged_entry *entry = append(source, ENTRY_UPDATE, rows, keyed);
    entry->old_keyed = old_keyed;
    entry->row = stored;
    return STATUS_OK;
}

enum status source_db_delete(struct source_db *source, struct text table, struct bson_item key,
                             struct error *error)
{
    struct source_table_rows *rows = source_table_named(source, table);
    struct keyed_row *keyed;
    enum status status = find_or_add(source, rows, key, &keyed, error);
    if (status != STATUS_OK) return status;
    clear_row(keyed);
    append(source, ENTRY_DELETE, rows, keyed);
    return STATUS_OK;
}

void source_db_truncate(struct source_db *source, struct text table)
{
    struct source_table_rows *rows = source_table_named(source, table);
    vector_each (keyed, &rows->rows) {
        clear_row(*keyed);
        (*keyed)->is_listed = false;
    }
    rows->rows.count = rows->sorted = 0;
    append(source, ENTRY_TRUNCATE, rows, NULL);
}

void source_db_begin(struct source_db *source) { source->transaction_depth++; }

void source_db_end(struct source_db *source)
{
    REQUIRE(source->transaction_depth > 0);
    if (--source->transaction_depth == 0 && source->log.count)
        vector_last(&source->log)->ends_transaction = true;
}

static const struct keyed_row *find_present(struct source_db *source,
                                            struct source_table_rows *rows, struct bson_item key)
{
    if (!rows) return NULL;
    const struct map_entry *loaded = source_find_loaded(source, rows, key);
    const struct keyed_row *keyed =
        loaded ? loaded->value : key_spelt(rows, source_key_spelling(&source->scratch, key));
    return keyed && is_present(keyed) ? keyed : NULL;
}

struct text source_db_row(struct source_db *source, struct text table, struct bson_item key)
{
    const struct keyed_row *keyed =
        find_present(source, map_get(&source->tables_by_name, table), key);
    return keyed ? columns_of(keyed) : (struct text){0};
}

enum status source_db_find(struct source_db *source, struct text *table, struct bson_item key,
                           struct text *row, struct error *error)
{
    const struct keyed_row *keyed =
        find_present(source, map_get(&source->tables_by_name, *table), key);
    vector_each (rows, &source->tables) {
        const char *dot = strchr((*rows)->name.data, '.');
        if (keyed || !(*rows)->loaded_by_key.count || !dot || !text_is(*table, dot + 1)) continue;
        keyed = find_present(source, *rows, key);
        if (keyed) *table = (*rows)->name;
    }
    struct text spelling = source_key_spelling(&source->scratch, key);
    if (!keyed)
        return error_set(error, STATUS_BAD_INPUT, "table %.*s has no row %.*s", TEXT_ARGS(*table),
                         TEXT_ARGS(spelling));
    *row = columns_of(keyed);
    return STATUS_OK;
}

enum status source_db_key_for(struct source_db *source, struct text table, struct text id,
                              struct bson_item *key, struct error *error)
{
    struct source_table_rows *rows = map_get(&source->tables_by_name, table);
    struct keyed_row *keyed = key_spelt(rows, id);
    *key = keyed ? keyed->key : item_string(id);
    bool is_loaded = rows && source_find_loaded(source, rows, *key);
    return is_loaded ? find_or_add(source, rows, *key, &keyed, error) : STATUS_OK;
}

bool source_db_has_had(struct source_db *source, struct text table, struct text id)
{
    return key_spelt(map_get(&source->tables_by_name, table), id) != NULL;
}

enum status source_db_touch(struct source_db *source, struct text table, struct bson_item key,
                            struct error *error)
{
    struct source_table_rows *rows = map_get(&source->tables_by_name, table);
    const struct keyed_row *keyed = find_present(source, rows, key);
    REQUIRE(keyed && keyed->loaded);
    if (!keyed->loaded->stand_in.data)
        return error_set(error, STATUS_BAD_INPUT,
                         "the dump lacks the columns of this loaded row, and its PUTs do not show "
                         "all that the config reads: give them with `put`");
    append(source, ENTRY_UPDATE, rows, keyed)->row = keyed->loaded->stand_in.data;
    return STATUS_OK;
}

static int64_t port_head(struct source *self) { return source_db_head((struct source_db *)self); }

static struct source_entry port_entry(struct source *self, int64_t lsn)
{
    return source_db_entry((struct source_db *)self, lsn);
}

static bool port_table(struct source *self, size_t index, struct text *name)
{
    struct source_db *source = (struct source_db *)self;
    if (index >= source->tables.count) return false;
    *name = source->tables.items[index]->name;
    return true;
}

static enum status port_write_marker(struct source *self, enum entry_kind kind, int64_t owner,
                                     int64_t *lsn, struct error *error)
{
    struct source_db *source = (struct source_db *)self;
    (void)error;
    REQUIRE(source->transaction_depth == 0);
    append(source, kind, NULL, NULL)->owner = owner;
    *lsn = source_db_head(source);
    return STATUS_OK;
}

void source_db_init(struct source_db *source, const int64_t *now_ms)
{
    static const struct source_methods methods = {port_head, port_entry, port_table,
                                                  source_read_rows, port_write_marker};
    *source = (struct source_db){.port = {&methods}, .now_ms = now_ms};
    source->tables.arena = source->tables_by_name.arena = source->scratch.arena = &source->arena;
}

void source_db_free(struct source_db *source)
{
    vector_each (table, &source->tables) {
        rising_map_free(&(*table)->by_spelling);
        map_free(&(*table)->loaded_by_key);
        map_free(&(*table)->loaded_by_name);
        vector_free(&(*table)->rows);
    }
    vector_free(&source->log);
    vector_free(&source->loaded);
    arena_free(&source->arena);
}
