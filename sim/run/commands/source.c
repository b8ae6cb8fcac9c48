/* Commands that change the source, and `set`. */
#include "sim/results/value.h"
#include "sim/run/command.h"

static enum status run_set(struct call *call)
{
    for (size_t i = 0; i < call->argument_count; i++)
        world_set(call->world, call->arguments[i].setting);
    return STATUS_OK;
}

/* A key as the column `id` has it. */
static struct bson_item id_column(struct arena *arena, struct bson_item key)
{
    if (item_is_integer(key) || key.type == ITEM_BOOL) return item_i64(key.integer);
    if (key.type == ITEM_DOUBLE) return key;
    struct buffer spelling = {.arena = arena};
    return item_string(source_key_spelling(&spelling, key));
}

static const struct argument *column_named(const struct call *call, const char *name)
{
    for (size_t i = 0; i < call->argument_count; i++)
        if (!call->arguments[i].parameter && (!name || text_is(call->arguments[i].name, name)))
            return &call->arguments[i];
    return NULL;
}

static enum status check_put(struct call *call)
{
    const struct argument *column = column_named(call, NULL);
    if (!column || !call_argument(call, "JSON")) return STATUS_OK;
    return call_reject(call, column, "give a row as columns or as a JSON object, not as both");
}

static void put_columns(const struct call *call, struct buffer *row)
{
    const struct argument *id = column_named(call, "id");
    doc_put(row, "id",
            id ? value_as_column(call->arena, id->value)
               : id_column(call->arena, call_item(call, "ID")));
    for (size_t i = 0; i < call->argument_count; i++) {
        const struct argument *column = &call->arguments[i];
        if (!column->parameter && column != id)
            doc_put_named(row, column->name, value_as_column(call->arena, column->value));
    }
}

static enum status put_row(struct call *call, struct text table, struct buffer *row, size_t start)
{
    if (row->size > SOURCE_ROW_MAX_BYTES)
        return call_reject(call, NULL, "a row may take at most %d MiB", SOURCE_ROW_MAX_BYTES >> 20);
    return source_db_put(&call->world->source, table, call_item(call, "ID"), doc_end(row, start),
                         call->error);
}

static enum status run_put(struct call *call)
{
    struct buffer row = {.arena = call->arena};
    size_t start = doc_begin(&row);
    struct bson_item object = call_item(call, "JSON");
    if (object.type == ITEM_MISSING) put_columns(call, &row);
    for (struct doc_cursor field = doc_fields(object.bytes); doc_next(&field);)
        doc_put_named(&row, field.name, value_as_column(call->arena, field.item));
    return put_row(call, call_text(call, "TABLE"), &row, start);
}

/* The old columns keep their places, and new ones follow in the order given. */
static void patch_columns(const struct call *call, struct text old, struct buffer *row)
{
    struct map given = {.arena = call->arena};
    for (size_t i = 0; i < call->argument_count; i++)
        if (!call->arguments[i].parameter)
            map_add(&given, call->arguments[i].name, NULL)->number = (int64_t)i;

    bool *is_old = arena_array(call->arena, bool, call->argument_count);
    for (struct doc_cursor field = doc_fields(old); doc_next(&field);) {
        const struct map_entry *column = map_find(&given, field.name);
        struct bson_item value = field.item;
        if (column) {
            value = value_as_column(call->arena, call->arguments[column->number].value);
            is_old[column->number] = true;
        }
        doc_put_named(row, field.name, value);
    }
    map_each (column, &given)
        if (!is_old[column->number])
            doc_put_named(row, column->key,
                          value_as_column(call->arena, call->arguments[column->number].value));
}

static enum status run_patch(struct call *call)
{
    struct text table = call_text(call, "TABLE"), old;
    enum status status =
        source_db_find(&call->world->source, &table, call_item(call, "ID"), &old, call->error);
    if (status != STATUS_OK) return status;
    if (!old.data && column_named(call, NULL))
        return call_reject(
            call, NULL, "the dump lacks the columns of this loaded row: give them all with `put`");
    if (!old.data)
        return source_db_touch(&call->world->source, table, call_item(call, "ID"), call->error);
    struct buffer row = {.arena = call->arena};
    size_t start = doc_begin(&row);
    patch_columns(call, old, &row);
    return put_row(call, table, &row, start);
}

static enum status run_rekey(struct call *call)
{
    struct source_db *source = &call->world->source;
    struct text table = call_text(call, "TABLE");
    struct bson_item old_key = call_item(call, "OLD"), key = call_item(call, "NEW");
    struct buffer row = {.arena = call->arena};
    size_t start = doc_begin(&row);
    for (struct doc_cursor field = doc_fields(source_db_row(source, table, old_key));
         doc_next(&field);)
        doc_put_named(&row, field.name,
                      text_is(field.name, "id") ? id_column(call->arena, key) : field.item);
    return source_db_rekey(source, table, old_key, key, doc_end(&row, start), call->error);
}

static enum status run_delete(struct call *call)
{
    return source_db_delete(&call->world->source, call_text(call, "TABLE"), call_item(call, "ID"),
                            call->error);
}

static enum status run_truncate(struct call *call)
{
    source_db_truncate(&call->world->source, call_text(call, "TABLE"));
    return STATUS_OK;
}

const struct command source_commands[] = {
    {.name = "set",
     .usage = "set KNOB=VALUE...",
     .summary = "Changes knobs, in every instance",
     .others = OTHERS_ARE_KNOBS,
     .run = run_set},
    {.name = "put",
     .usage = "put TABLE ID [COLUMN=VALUE... | {JSON}]",
     .summary = "Inserts a row, or updates it if the source has that key",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"ID", TYPE_KEY, REQUIRED},
                              {"JSON", TYPE_OBJECT, OPTIONAL}),
     .others = OTHERS_ARE_COLUMNS,
     .is_change = true,
     .check = check_put,
     .run = run_put},
    {.name = "patch",
     .usage = "patch TABLE ID [COLUMN=VALUE...]",
     .summary = "Updates a row, and keeps its other columns",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"ID", TYPE_KEY, REQUIRED}),
     .others = OTHERS_ARE_COLUMNS,
     .is_change = true,
     .run = run_patch},
    {.name = "rekey",
     .usage = "rekey TABLE OLD NEW",
     .summary = "Updates a row's source key, and its id with it",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"OLD", TYPE_KEY, REQUIRED},
                              {"NEW", TYPE_KEY, REQUIRED}),
     .is_change = true,
     .run = run_rekey},
    {.name = "delete",
     .usage = "delete TABLE ID",
     .summary = "Deletes a row; an unknown one still reaches the writer",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}, {"ID", TYPE_KEY, REQUIRED}),
     .is_change = true,
     .run = run_delete},
    {.name = "truncate",
     .usage = "truncate TABLE",
     .summary = "Deletes every row of a table",
     .parameters = PARAMETERS({"TABLE", TYPE_NAME, REQUIRED}),
     .is_change = true,
     .run = run_truncate},
    {.name = "transaction",
     .usage = "transaction ... end",
     .summary = "Makes the changes inside one source transaction",
     .body = BODY_CHANGES,
     .run = call_run_transaction},
    {0},
};
