#include "sim/tools/team_data.h"

#include "sim/preview/users.h"
#include "sim/results/value.h"

static struct text text_or_none(const char *string)
{
    return string ? text_of(string) : (struct text){0};
}

static enum status read_tables(const struct invocation *invocation, struct team_data *data)
{
    struct tables_request request = {.key = text_or_none(flag_value(invocation, "key")),
                                     .types = text_or_none(flag_value(invocation, "types")),
                                     .is_from_flags = true};
    if (request.types.data && flag_value_at(invocation, "data", 1))
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "--types goes with one --data: put the files in a folder");
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && (request.path = flag_value_at(invocation, "data", i));
         i++)
        status = dataset_read(&data->dataset, &request, invocation->error);
    return status;
}

/* `written` may be null, and `object` is then left alone. */
static enum status read_object(const struct invocation *invocation, const char *flag,
                               const char *written, struct bson_item *object)
{
    struct error *error = invocation->error;
    if (!written) return STATUS_OK;
    if (*written != '{')
        return error_set(error, STATUS_BAD_INPUT, "--%s takes a JSON object, such as '{\"id\": 7}'",
                         flag);
    if (value_parse(text_of(written), invocation->arena, object, error) == STATUS_OK)
        return STATUS_OK;
    return error_set(error, STATUS_BAD_INPUT, "--%s: %s", flag, error->message);
}

static struct text json_of(struct arena *arena, struct bson_item object)
{
    struct buffer json = {.arena = arena};
    if (item_has_value(object)) item_write_json(&json, object);
    return json.size ? buffer_text(&json) : TEXT("{}");
}

static enum status read_request(const struct invocation *invocation, struct team_data *data)
{
    struct arena *arena = invocation->arena;
    struct bson_item claims = {0}, connection = {0};
    enum status status = read_object(invocation, "auth", flag_value(invocation, "auth"), &claims);
    if (status == STATUS_OK)
        status = read_object(invocation, "parameters", flag_value(invocation, "parameters"),
                             &connection);
    if (status == STATUS_OK && doc_field(claims.bytes, TEXT("sub")).type != ITEM_MISSING)
        return error_set(invocation->error, STATUS_BAD_INPUT,
                         "--auth takes no \"sub\": name the user with --user");

    VECTOR(struct request_subscription) subscriptions = {.arena = arena};
    const char *given;
    while (status == STATUS_OK &&
           (given = flag_value_at(invocation, "subscribe", subscriptions.count))) {
        struct text stream = {given, strcspn(given, "{")};
        struct bson_item parameters = {0};
        status = read_object(invocation, "subscribe", strchr(given, '{'), &parameters);
        while (stream.size && strchr(" =:", stream.data[stream.size - 1])) stream.size--;
        vector_push(&subscriptions,
                    (struct request_subscription){text_copy(arena, stream),
                                                  json_of(arena, parameters), PRIORITY_OF_STREAM});
    }
    data->claims = claims.bytes;
    data->asks = (struct request){.connection = json_of(arena, connection),
                                  .subscriptions = subscriptions.items,
                                  .subscription_count = subscriptions.count};
    return status;
}

static struct text find_users(const struct config_operand *configs, size_t count,
                              const struct dataset *dataset, struct map *users)
{
    enum { MOST_NAMED = 3 };
    struct arena *arena = users->arena;
    struct map seen = {.arena = arena};
    text_list named = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        query_list queries = config_queries(arena, configs[i].rules->config);
        user_column_list columns = user_columns(arena, &queries);
        vector_each (column, &columns) {
            struct text table = table_pattern_print(arena, &column->table->table);
            const struct expr *read = column->array ? column->array : column->value;
            struct text sql = expr_print(arena, read, (struct print_style){0});
            if (map_add(&seen, text_format(arena, "%s %s", table.data, sql.data), NULL)->number++)
                continue;
            size_t before = users->count;
            users_of_column(column, dataset, users);
            if (users->count == before || named.count > MOST_NAMED) continue;
            struct text name = named.count == MOST_NAMED
                                   ? TEXT("and more")
                                   : text_format(arena, "%s.%.*s", table.data,
                                                 TEXT_ARGS(expr_uses(read).column->name));
            vector_push(&named, name);
        }
    }
    if (users->count)
        return text_format(arena, "from %s", text_list_join(arena, &named, ", ").data);
    return TEXT("a stand-in, as no column of the data is compared with the user's id");
}

static enum status read_users(const struct invocation *invocation,
                              const struct config_operand *configs, size_t count,
                              struct team_data *data)
{
    struct map users = {.arena = invocation->arena};
    const char *column = flag_value(invocation, "users"), *user;
    enum status status = STATUS_OK;
    for (size_t i = 0; (user = flag_value_at(invocation, "user", i)); i++)
        map_add(&users, text_of(user), NULL);
    if (column && users.count)
        return error_set(invocation->error, STATUS_BAD_INPUT, "give --user or --users, not both");
    if (column) {
        status = users_of_named_column(text_of(column), &data->dataset, &users, invocation->error);
        data->origin = text_format(invocation->arena, "from %s", column);
        data->has_found_users = true;
    } else if (users.count == 0 && data->has_data) {
        data->origin = find_users(configs, count, &data->dataset, &users);
        data->has_found_users = users.count > 0;
        if (!data->has_found_users) map_add(&users, TEXT(STAND_IN_USER), NULL);
    }
    map_each (entry, &users) vector_push(&data->users, entry->key);
    text_list_sort(&data->users);
    return status;
}

enum status team_data_read(const struct invocation *invocation,
                           const struct config_operand *configs, size_t count,
                           struct team_data *data)
{
    static const char *const need_data[] = {"types", "key", "users", "explain"};
    struct arena *arena = invocation->arena;
    *data = (struct team_data){.has_data = flag_given(invocation, "data"),
                               .dataset.tables.arena = arena,
                               .space = row_space_new(arena),
                               .users.arena = arena};
    for (size_t i = 0; i < COUNT_OF(need_data) && !data->has_data; i++)
        if (flag_given(invocation, need_data[i]))
            return error_set(invocation->error, STATUS_BAD_INPUT, "--%s needs --data",
                             need_data[i]);
    enum status status = read_request(invocation, data);
    if (status == STATUS_OK) status = read_tables(invocation, data);
    return status == STATUS_OK ? read_users(invocation, configs, count, data) : status;
}

enum status team_data_index(const struct invocation *invocation, struct team_data *data,
                            const struct config_operand *config, struct config_index *index)
{
    /* Other sources identify a row by a UUID made from its key, and that is never falsy. */
    *index = (struct config_index){.rules = config->rules,
                                   .dataset = &data->dataset,
                                   .knobs = config->knobs,
                                   .drops_falsy_keys = config->knobs.source == SOURCE_MONGODB,
                                   .space = &data->space};
    enum status status = index_build(index, true, invocation->error);
    return status == STATUS_OK ? status : error_locate(invocation->error, config->path, 0, 0);
}

struct request team_data_request(const struct team_data *data, struct text user,
                                 struct arena *arena)
{
    struct request request = data->asks;
    request.token = user_token(arena, user, data->claims);
    return request;
}
