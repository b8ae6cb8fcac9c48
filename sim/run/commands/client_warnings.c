/* Warnings of what leaves a client without the rows that its author expects. Each comes once in a
 * run. */
#include "sim/preview/data_warnings.h"
#include "sim/run/commands/commands.h"

static void warn_of_client(struct call *call, const struct connection *connection,
                           const struct config_warning *warning, struct text subject)
{
    static const struct state_kind kind = {sizeof(struct map)};
    struct map *warned = call_map(call, &kind);
    if (!map_add(warned, subject, warned->arena)->number++)
        call_warn(call, text_format(call->arena, "client %.*s", TEXT_ARGS(connection->name)),
                  warning);
}

void call_check_subscriptions(struct call *call, const struct connection *connection, size_t first,
                              struct source *source)
{
    static const struct state_kind kind = {sizeof(struct map)};
    const struct request *request = &connection->request;
    const struct rules *rules =
        request->subscription_count ? instance_newest_rules(connection->instance) : NULL;
    if (!rules) return;

    warning_list warnings = {.arena = call->arena};
    struct map *checked = call_map(call, &kind);
    for (size_t i = first; i < request->subscription_count; i++) {
        const struct request_subscription *asked = &request->subscriptions[i];
        const void *check[] = {rules, asked->stream.data, source};
        struct text key = {(const char *)check, sizeof check};
        if (map_add(checked, key, checked->arena)->number++) continue;
        warn_of_subscription(rules, asked, &warnings);
        if (source) warn_of_parameter_types(rules, asked, source, &warnings);
    }
    vector_each (warning, &warnings) warn_of_client(call, connection, warning, warning->message);
}

void call_check_versions(struct call *call, const struct connection *connection)
{
    const struct client_row *row = connection->client->latest_held_twice;
    struct text other = row ? client_other_data(row) : (struct text){0};
    if (!other.data || hash_columns(other) == hash_columns(row->data)) return;
    struct text name =
        call->hides_data ? TEXT("a row") : text_format(call->arena, "row %.*s", TEXT_ARGS(row->id));
    struct config_warning warning = {
        .message = text_format(call->arena,
                               "%s of %.*s comes in two versions, from two queries or two source "
                               "rows; the client shows one, and which may depend on when it synced",
                               name.data, TEXT_ARGS(row->table))};
    warn_of_client(call, connection, &warning, row->table);
}
