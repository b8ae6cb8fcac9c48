#include "sim/tools/explore/team.h"

#include "sim/tools/team_data.h"

enum { MOST_ROWS_PER_VALUE = 16 };

struct text team_value_key(struct arena *arena, struct bson_item value)
{
    return item_has_value(value) ? value_to_text(arena, value_of_item(value)) : (struct text){0};
}

/* The columns of a table that the queries name. The number is 1 for those in a condition. */
static struct map named_columns(const query_list *queries, struct text table, struct arena *arena)
{
    struct map columns = {.arena = arena};
    map_add(&columns, TEXT("id"), NULL);
    vector_each (query, queries) {
        vector_each (node, &query->nodes)
            if (expr_is_column_of(*node, table)) map_add(&columns, (*node)->name, NULL);
        vector_each (node, &query->compared)
            if (expr_is_column_of(*node, table)) map_add(&columns, (*node)->name, NULL)->number = 1;
    }
    return columns;
}

static void link_row(struct team *team, struct team_row *row, struct bson_item value)
{
    struct arena *arena = team->rows_by_value.arena;
    struct text key = team_value_key(arena, value);
    if (!key.data) return;
    struct map_entry *entry = map_add(&team->rows_by_value, key, NULL);
    if (!entry->value)
        entry->value = arena_copy(arena, &(team_row_list){.arena = arena}, sizeof(team_row_list));
    team_row_list *rows = entry->value;
    if (rows->count < MOST_ROWS_PER_VALUE) vector_push(rows, row);
}

/* A finding is a file that people pass around, so it gets no column that it can do without. */
static void add_table(struct team *team, const struct data_table *table, struct arena *arena)
{
    if (!queries_read_table(&team->queries, table->name) || table->rows.count == 0) return;

    struct map columns = named_columns(&team->queries, table->name, arena);
    team_row_list rows = {.arena = arena};
    struct buffer kept = {.arena = arena};
    vector_each (source, &table->rows) {
        struct team_row *row = arena_new(arena, struct team_row);
        kept.size = 0;
        size_t start = doc_begin(&kept);
        for (struct doc_cursor field = doc_fields(source->row); doc_next(&field);) {
            const struct map_entry *column = map_find(&columns, field.name);
            if (column) doc_put_named(&kept, field.name, field.item);
            if (column && column->number) link_row(team, row, field.item);
        }
        *row =
            (struct team_row){table->name, {source->key, text_copy(arena, doc_end(&kept, start))}};
        vector_push(&rows, row);
    }
    vector_push(&team->tables, rows);
}

static enum status read_data(const struct invocation *invocation, struct team *team)
{
    struct team_data data;
    enum status status =
        team_data_read(invocation, team->configs.items, team->configs.count, &data);
    if (status != STATUS_OK) return status;
    vector_each (table, &data.dataset.tables) add_table(team, table, invocation->arena);
    team->users = data.users;
    return team->tables.count ? STATUS_OK
                              : error_set(invocation->error, STATUS_BAD_INPUT,
                                          "--data has no row of any table that a --config reads");
}

static enum status read_config(const struct invocation *invocation, const char *path,
                               struct team *team)
{
    struct config_operand config;
    enum status status = config_operand_open(invocation, path, &config);
    if (status == STATUS_OK) status = config_operand_compile(invocation, &config, &config);
    if (status != STATUS_OK) return status;
    query_list queries = config_queries(invocation->arena, config.rules->config);
    if (queries.count == 0) {
        error_set(invocation->error, STATUS_BAD_INPUT, "this config has no query to explore");
        return error_locate(invocation->error, path, 0, 0);
    }
    vector_push(&team->configs, config);
    vector_each (query, &queries) vector_push(&team->queries, *query);
    vector_each (setting, &config.file.settings) vector_push(&team->settings, *setting);
    return STATUS_OK;
}

enum status team_read(const struct invocation *invocation, struct team *team)
{
    struct arena *arena = invocation->arena;
    struct run_options options;
    enum status status = flag_run_options(invocation, &options);
    *team = (struct team){.settings.arena = arena,
                          .has_profile = flag_given(invocation, "profile"),
                          .profile = options.profile,
                          .configs.arena = arena,
                          .queries.arena = arena,
                          .tables.arena = arena,
                          .rows_by_value.arena = arena};
    const char *path;
    while (status == STATUS_OK && (path = flag_value_at(invocation, "config", team->configs.count)))
        status = read_config(invocation, path, team);
    for (size_t i = 0; i < options.setting_count; i++)
        vector_push(&team->settings, options.settings[i]);
    if (status != STATUS_OK || !flag_given(invocation, "data")) return status;
    if (team->configs.count == 0)
        return error_set(invocation->error, STATUS_BAD_INPUT, "--data needs --config");
    return read_data(invocation, team);
}
