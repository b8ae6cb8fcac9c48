/* `explain` and `usage`: what the served config makes of the source's present rows, for one client.
 */
#include "core/base/faults.h"
#include "core/catalog/config.h"
#include "sim/preview/explain.h"
#include "sim/preview/source_view.h"
#include "sim/preview/usage.h"
#include "sim/run/commands/commands.h"

static void close_views(void *state)
{
    map_each (view, (struct map *)state) source_view_free(view->value);
}

/* Each instance has its own, as it may serve a config of its own. */
static struct source_view *view_of(struct call *call, const struct instance *instance)
{
    static const struct state_kind kind = {sizeof(struct map), .close = close_views};
    struct map *views = call_map(call, &kind);
    struct source_view *view = map_get(views, instance->name);
    if (view) return view;
    view = arena_new(views->arena, struct source_view);
    return map_add(views, instance->name, views->arena)->value = view;
}

static enum status served_rules(struct call *call, struct context *context,
                                const struct rules **rules)
{
    struct served served;
    struct stored_config config;
    *rules = NULL;
    enum status status = served_load(context, call->arena, &served);
    if (status != STATUS_OK || !served.stream) return status;
    status = config_load(context, &served.config.id, call->arena, &config);
    if (status == STATUS_OK) *rules = config.rules;
    return status;
}

/* `*index` is null if no config is served yet. */
static enum status served_index(struct call *call, struct instance *instance,
                                const struct config_index **index)
{
    struct config_index wanted = {.knobs = instance->context.knobs,
                                  .drops_falsy_keys =
                                      fault_on(&instance->context, FAULT_FALSY_KEY_DROPPED)};
    enum status status = served_rules(call, &instance->context, &wanted.rules);
    *index = NULL;
    if (!wanted.rules) return status;
    struct source_view *view = view_of(call, instance);
    *index = &view->index;
    return source_view_update(view, &call->world->source, &wanted, call->arena, call->error);
}

static bool client_shows(struct client *client, struct text table, struct text id)
{
    const struct client_row *row = client_find_row(client, table, id);
    return row && row->data.data;
}

/* The config's answer is about the source as it is now, and the client may be behind that. */
static void compare_with_client(const explanation_list *explanations, struct client *client,
                                const struct question *question, struct arena *arena)
{
    bool is_given = false;
    vector_each (each, explanations) {
        is_given |= each->synced;
        bool is_shown = true, is_displaced = false;
        vector_each (row, &each->rows) {
            const struct client_row *held = client_find_row(client, row->table, row->id);
            if (held && held->data.data) continue;
            is_shown = false;
            is_displaced |= held && held->has_collided;
        }
        if (is_shown) continue;
        each->synced = false;
        each->cause = is_displaced ? "collision" : "pending";
        each->detail =
            text_format(arena, "%s: %s",
                        is_displaced ? "the client takes the row for another whose table and id "
                                       "join to the same text, as a/b, c and a, b/c do"
                                     : "the client gets the row after a `commit` and a `sync`",
                        each->detail.data);
    }
    if (is_given || !client_shows(client, question->table, question->key)) return;
    vector_each (each, explanations)
        each->detail = text_format(arena,
                                   "%s. The client does hold a row of this table and id, from an "
                                   "earlier sync or from another source row",
                                   each->detail.data);
}

static enum status run_explain(struct call *call)
{
    struct connection *connection;
    const struct config_index *index;
    enum status status = call_find_client(call, &connection);
    if (status == STATUS_OK) status = served_index(call, connection->instance, &index);
    if (status != STATUS_OK) return status;
    if (!index)
        return error_refuse(call->error, "no-active-config", "no sync config is active yet");

    struct buffer key = {.arena = call->arena};
    struct question question = {&connection->request, call_text(call, "TABLE"),
                                source_key_spelling(&key, call_item(call, "ID")), call->hides_data};
    explanation_list explanations = explain_row(index, &question, call->arena);
    compare_with_client(&explanations, connection->client, &question, call->arena);
    vector_each (each, &explanations)
        call_yield(call, item_string(each->stream), item_bool(each->synced),
                   item_string(text_of(each->cause)), item_string(each->detail));
    return STATUS_OK;
}

static enum status run_usage(struct call *call)
{
    struct connection *connection;
    const struct config_index *index;
    enum status status = call_find_client(call, &connection);
    if (status == STATUS_OK) status = served_index(call, connection->instance, &index);
    if (status != STATUS_OK || !index) return status;
    stream_usages streams = usage_by_stream(index, &connection->request, call->arena);
    vector_each (stream, &streams)
        call_yield(call, item_string(stream->name), item_i64(stream->buckets),
                   item_i64(stream->lookup_results), item_i64(stream->rows),
                   item_i64(stream->bytes));
    return STATUS_OK;
}

const struct command preview_commands[] = {
    {.name = "explain",
     .usage = "explain CLIENT TABLE ID",
     .summary = "Why a client has or lacks a source row, for each stream that syncs the table",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}, {"TABLE", TYPE_NAME, REQUIRED},
                              {"ID", TYPE_KEY, REQUIRED}),
     .fields = FIELDS("stream", "synced", "cause", "detail"),
     .needs_storage = true,
     .run = run_explain},
    {.name = "usage",
     .usage = "usage CLIENT",
     .summary = "A client's share of each limit, by stream",
     .parameters = PARAMETERS({"CLIENT", TYPE_NAME, REQUIRED}),
     .fields = FIELDS("stream", "buckets", "lookup_results", "rows", "bytes"),
     .needs_storage = true,
     .run = run_usage},
    {0},
};
