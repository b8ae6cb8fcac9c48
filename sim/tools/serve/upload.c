/* POST /bucketsim/upload: stands in for an app's own backend. A batch becomes a `transaction`, and
 * all of it is checked first, so that it is applied whole or not at all. */
#include <inttypes.h>

#include "core/rules/rules.h"
#include "sim/preview/queries.h"
#include "sim/results/value.h"
#include "sim/tools/serve/fields.h"
#include "sim/tools/serve/routes.h"

struct upload {
    struct fields fields;
    struct source_db *source;
    query_list queries; /* Of the newest config. */
    struct arena *arena;
    struct buffer changes; /* As lines of a scenario. */
    struct map exists;     /* For each row that the batch has put or deleted. */
};

struct change {
    struct text op, table, id, data;
};

static struct change read_change(struct fields *fields, struct text entry)
{
    /* The SDKs' own JSON for an entry calls the table `type`. */
    bool has_type = !item_has_value(doc_get(entry, "table")) && doc_get(entry, "type").type;
    struct change change = {field_required(fields, entry, "op", ITEM_STRING).bytes, {0}, {0}, {0}};
    change.table = field_required(fields, entry, has_type ? "type" : "table", ITEM_STRING).bytes;
    change.id = field_required(fields, entry, "id", ITEM_STRING).bytes;
    change.data = field_optional(fields, entry, "data", ITEM_DOCUMENT).bytes;
    if (!text_is(change.op, "PUT") && !text_is(change.op, "PATCH") && !text_is(change.op, "DELETE"))
        fields_complain(fields, "op", "PUT, PATCH or DELETE");
    return change;
}

static void write_change(struct buffer *out, const char *command, const struct change *change,
                         struct bson_item key)
{
    buffer_format(out, "%s ", command);
    value_write(out, item_string(change->table));
    buffer_byte(out, ' ');
    key_write(out, key);
    for (struct doc_cursor column = doc_fields(change->data); doc_next(&column);) {
        if (text_is(column.name, "id") || text_is(change->op, "DELETE")) continue;
        buffer_byte(out, ' ');
        value_write_quoted(out, column.name);
        buffer_byte(out, '=');
        item_write_json(out, column.item);
    }
    buffer_byte(out, '\n');
}

/* An SDK's ids are all text. Where a table's keys are integers a new one is too, or no join on it
 * would hold. */
static struct bson_item typed_like_others(struct upload *upload, struct text table,
                                          struct bson_item key)
{
    enum { SAMPLED_ROWS = 100 };
    struct source *source = &upload->source->port;
    source_row_list rows = {.arena = upload->arena};
    int64_t number;
    if (key.type != ITEM_STRING || !text_to_i64(key.bytes, &number) ||
        !text_equal(key.bytes, text_format(upload->arena, "%" PRId64, number)) ||
        source_db_has_had(upload->source, table, key.bytes) ||
        source->methods->read_rows(source, table, (struct bson_item){0}, SAMPLED_ROWS, &rows,
                                   &(struct error){0}) != STATUS_OK)
        return key;
    vector_each (row, &rows)
        if (!item_is_integer(row->key)) return key;
    return rows.count ? item_i64(number) : key;
}

static bool reads_mongodb_id(const query_list *queries, struct text table)
{
    vector_each (query, queries)
        vector_each (node, &query->nodes)
            if (expr_is_column_of(*node, table) && text_is((*node)->name, "_id")) return true;
    return false;
}

/* A document of MongoDB has its key in `_id`, and no `id`. */
static void write_put(struct upload *upload, const struct change *change, struct bson_item key)
{
    struct buffer *out = &upload->changes, row = {.arena = upload->arena};
    if (!reads_mongodb_id(&upload->queries, change->table)) {
        write_change(out, "put", change, key);
        return;
    }
    size_t start = doc_begin(&row);
    doc_put(&row, "_id", item_is_integer(key) ? key : item_string(change->id));
    for (struct doc_cursor column = doc_fields(change->data); doc_next(&column);)
        if (!text_is(column.name, "_id")) doc_put_named(&row, column.name, column.item);
    write_change(out, "put", &(struct change){.table = change->table}, key);
    out->data[out->size - 1] = ' ';
    item_write_json(out, item_document(doc_end(&row, start)));
    buffer_byte(out, '\n');
}

/* A PATCH of a row that is gone does nothing, like an SQL UPDATE. An error would block the SDK's
 * queue of uploads for good, only because another user had deleted the row. */
static enum status add_change(struct upload *upload, struct change *change)
{
    struct text columns = {0};
    struct bson_item key;
    bool exists = source_db_find(upload->source, &change->table, item_string(change->id), &columns,
                                 &(struct error){0}) == STATUS_OK;
    enum status status =
        source_db_key_for(upload->source, change->table, change->id, &key, upload->fields.error);
    if (status != STATUS_OK) return status;
    key = typed_like_others(upload, change->table, key);
    struct text row = DOCUMENT(upload->arena, {"table", item_string(change->table)},
                               {"id", item_string(change->id)});
    if (!text_is(change->op, "PATCH")) {
        bool is_put = text_is(change->op, "PUT");
        map_add(&upload->exists, row, NULL)->number = is_put;
        if (is_put)
            write_put(upload, change, key);
        else
            write_change(&upload->changes, "delete", change, key);
        return STATUS_OK;
    }
    const struct map_entry *earlier = map_find(&upload->exists, row);
    if (!earlier && exists && !columns.data)
        return error_set(upload->fields.error, STATUS_BAD_INPUT,
                         "row %.*s cannot be patched, as the loaded dump lacks its columns",
                         TEXT_ARGS(change->id));
    if (earlier ? earlier->number : exists) write_change(&upload->changes, "patch", change, key);
    return STATUS_OK;
}

void route_upload(struct exchange *exchange)
{
    struct arena *arena = &exchange->arena;
    struct text body = {0};
    struct world *world = &exchange->server->simulation->session.world;
    const struct rules *rules = instance_newest_rules(world->in_use);
    struct upload upload = {{&exchange->error, exchange_json(exchange, &body)},
                            &world->source,
                            rules ? config_queries(arena, rules->config) : (query_list){0},
                            arena,
                            {.arena = arena},
                            {.arena = arena}};
    struct fields *fields = &upload.fields;
    struct text batch = field_required(fields, body, "batch", ITEM_ARRAY).bytes;
    for (struct doc_cursor each = doc_fields(batch); doc_next(&each);) {
        struct change change = read_change(fields, field_element(fields, each.item, "batch"));
        if (fields->status == STATUS_OK) fields->status = add_change(&upload, &change);
    }
    if (fields->status != STATUS_OK) {
        exchange_reject(exchange);
        return;
    }

    struct text commands =
        text_format(arena, "transaction\n%send\n", buffer_text(&upload.changes).data);
    if (upload.changes.size && !(route_run_commands(exchange, commands) && route_commit(exchange)))
        return;
    size_t count = doc_count(batch);
    exchange_reply(exchange, HTTP_OK, TEXT("{\"ok\":true}"),
                   text_format(arena, "user %.*s: %zu change%s", TEXT_ARGS(exchange->token.user),
                               count, plural((int64_t)count))
                       .data);
}
