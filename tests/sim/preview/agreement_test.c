/* For each real config, on made-up rows: `preview`, `usage` and `explain` use no storage, and must
 * still say just what a client gets from `sync`. */
#include <criterion/criterion.h>
#include <jansson.h>

#include "core/rules/compiled.h"
#include "sim/host/files.h"
#include "sim/preview/explain.h"
#include "sim/preview/sample.h"
#include "sim/preview/users.h"
#include "sim/results/value.h"
#include "tests/support/data.h"
#include "tests/support/program.h"
#include "tests/support/recorded.h"

enum { SEEDS = 2, MOST_SUBSCRIPTIONS = 16 };

struct team {
    struct sandbox box;
    const char *path;
    struct dataset dataset;
    struct row_space space;
    struct config_index index;
    struct request request;
    struct request_subscription subscriptions[MOST_SUBSCRIPTIONS];
};

static struct text json_of(struct arena *arena, struct text document)
{
    struct buffer json = {.arena = arena};
    item_write_json(&json, item_document(document));
    return buffer_text(&json);
}

static void make_up(struct team *team, uint64_t seed)
{
    struct arena *arena = &team->box.arena;
    struct random random = {seed};
    struct error error;
    const struct rules *rules;
    cr_assert_eq(rules_compile(arena, data_read(arena, team->path), &rules, &error), STATUS_OK);
    query_list queries = config_queries(arena, rules->config);
    team->dataset.tables.arena = arena;
    struct dataset sample = {.tables.arena = arena};
    sample_tables(&queries, SAMPLE_WORDS, &random, &sample);
    vector_each (table, &sample.tables) *dataset_add_table(&team->dataset, table->name) = *table;
    shell_run(&team->box, NULL, "mkdir tables");
    vector_each (table, &team->dataset.tables) {
        struct buffer lines = {.arena = arena};
        vector_each (row, &table->rows)
            buffer_format(&lines, "%s\n", json_of(arena, row->row).data);
        sandbox_write(&team->box, text_format(arena, "tables/%s.jsonl", table->name.data).data,
                      buffer_text(&lines));
    }

    struct request *request = &team->request;
    request->subscriptions = team->subscriptions;
    request->connection =
        json_of(arena, sample_parameters(&queries, PARAMETERS_CONNECTION, (struct text){0},
                                         SAMPLE_WORDS, &random, arena));
    vector_each (stream, &rules->streams) {
        if ((*stream)->auto_subscribe) continue;
        cr_assert_lt(request->subscription_count, MOST_SUBSCRIPTIONS);
        struct text name = (*stream)->name;
        team->subscriptions[request->subscription_count++] = (struct request_subscription){
            name,
            json_of(arena, sample_parameters(&queries, PARAMETERS_SUBSCRIPTION, name, SAMPLE_WORDS,
                                             &random, arena)),
            PRIORITY_OF_STREAM};
    }
    team->space = row_space_new(arena);
    team->index =
        (struct config_index){rules, &team->dataset, knobs_default(), .space = &team->space};
    cr_assert_eq(index_build(&team->index, false, &error), STATUS_OK, "%s", error.message);
}

static json_t *parsed(struct team *team, struct outcome outcome)
{
    json_t *json = json_loads(outcome.out, 0, NULL);
    cr_assert(json && outcome.status == 0, "%s: %.2000s%s", team->path, outcome.out, outcome.err);
    return json;
}

static json_t *preview(struct team *team)
{
    struct buffer command = {.arena = &team->box.arena};
    buffer_format(&command, "bucketsim preview '%s' --json --data tables --parameters '%s'",
                  team->path, team->request.connection.data);
    for (size_t i = 0; i < team->request.subscription_count; i++)
        buffer_format(&command, " --subscribe '%s %s'", team->subscriptions[i].stream.data,
                      team->subscriptions[i].parameters.data);
    for (size_t i = 0; i < SAMPLE_WORDS; i++)
        buffer_format(&command, " --user %s", sample_word(i).data);
    return parsed(team, shell_run(&team->box, NULL, buffer_text(&command).data));
}

/* Writes an `explain` of every row, and gives the rows that are explained as synced. */
static struct map write_explains(struct team *team, const char *user, struct buffer *scenario)
{
    struct arena *arena = &team->box.arena;
    struct map given = {.arena = arena};
    struct request request = team->request;
    request.token = user_token(arena, text_of(user), (struct text){0});
    vector_each (table, &team->dataset.tables) {
        vector_each (row, &table->rows) {
            buffer_format(scenario, "explain %s %s %s\n", user, table->name.data,
                          row->key.bytes.data);
            struct question question = {&request, table->name, row->key.bytes, false};
            explanation_list explanations = explain_row(&team->index, &question, arena);
            vector_each (each, &explanations) {
                cr_expect(!strstr(each->detail.data, "client's buckets"),
                          "%s: no reason is found: %s", team->path, each->detail.data);
                buffer_format(scenario, "> synced=%s cause=%s\n", each->synced ? "true" : "false",
                              each->cause);
                vector_each (known, &each->rows)
                    map_add(&given, text_format(arena, "%s/%s", known->table.data, known->id.data),
                            NULL);
            }
        }
    }
    return given;
}

static size_t count_in(const json_t *object, const char *name)
{
    return (size_t)json_integer_value(json_object_get(object, name));
}

static void write_client(struct team *team, const json_t *user, struct buffer *scenario)
{
    const char *name = recorded_string(user, "user");
    buffer_format(scenario, "client %s parameters=%s\n", name, team->request.connection.data);
    for (size_t i = 0; i < team->request.subscription_count; i++)
        buffer_format(scenario, "subscribe %s %s %s\n", name, team->subscriptions[i].stream.data,
                      team->subscriptions[i].parameters.data);
    buffer_format(scenario, "sync %s\nrows %s\nclient-buckets %s\n", name, name, name);
    for (size_t i = 0; i < count_in(user, "buckets"); i++) buffer_string(scenario, ">\n");
    if (count_in(user, "buckets") == 0) buffer_string(scenario, "> none\n");
    buffer_format(scenario, "usage %s\n", name);
    const json_t *streams = json_object_get(user, "streams");
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i);
        buffer_format(scenario, "> stream=%s buckets=%zu lookup_results=%zu rows=%zu bytes=%zu\n",
                      recorded_string(stream, "stream"), count_in(stream, "buckets"),
                      count_in(stream, "lookup_results"), count_in(stream, "rows"),
                      count_in(stream, "bytes"));
    }
}

static void compare_rows(struct team *team, const json_t *user, const struct map *explained,
                         const json_t *sync, const json_t *rows)
{
    size_t bytes = 0, count = json_array_size(rows);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        struct text name = text_format(&team->box.arena, "%s/%s", recorded_string(row, "table"),
                                       recorded_string(row, "id"));
        cr_expect(map_find(explained, name), "%s: %s is not explained", team->path, name.data);
        bytes += strlen(recorded_string(row, "data"));
    }
    cr_expect_eq(explained->count, count, "%s", team->path);
    cr_expect_eq(count_in(user, "rows"), count, "%s", team->path);
    if (count_in(json_array_get(sync, 0), "ops") == count)
        cr_expect_eq(count_in(user, "bytes"), bytes, "%s", team->path);
    else
        cr_expect_gt(count_in(user, "bytes"), bytes, "%s", team->path);
}

/* Gives the number of rows that clients got. */
static size_t check_config(const char *path, uint64_t seed)
{
    struct team team = {.path = path};
    sandbox_open(&team.box);
    make_up(&team, seed);
    json_t *report = preview(&team), *users = json_object_get(report, "users");
    cr_assert_eq(json_array_size(users), SAMPLE_WORDS);

    struct buffer scenario = {.arena = &team.box.arena};
    struct map explained[SAMPLE_WORDS];
    buffer_format(&scenario, "import tables\nconfig c file=\"%s\"\ndeploy c\n", path);
    for (size_t i = 0; i < SAMPLE_WORDS; i++) {
        const json_t *user = json_array_get(users, i);
        write_client(&team, user, &scenario);
        explained[i] = write_explains(&team, recorded_string(user, "user"), &scenario);
    }
    json_t *run = parsed(&team, program_run(&team.box, buffer_text(&scenario).data, "run", "-",
                                            "--json", "--allow", path));
    const json_t *results = json_object_get(run, "results");
    size_t user = 0, total = 0;
    for (size_t i = 1; i < json_array_size(results); i++) {
        if (strcmp(recorded_string(json_array_get(results, i), "command"), "rows") != 0) continue;
        const json_t *rows = json_object_get(json_array_get(results, i), "rows");
        compare_rows(&team, json_array_get(users, user), &explained[user],
                     json_object_get(json_array_get(results, i - 1), "rows"), rows);
        total += json_array_size(rows);
        user++;
    }
    cr_expect_eq(user, SAMPLE_WORDS);
    json_decref(run);
    json_decref(report);
    sandbox_close(&team.box);
    return total;
}

Test(agreement, preview_and_explain_say_what_sync_gives)
{
    struct arena arena = {0};
    struct paths configs = {.list.arena = &arena};
    struct error error;
    cr_assert_eq(folder_list(data_path(&arena, "configs"), ".yaml", &arena, &configs, &error),
                 STATUS_OK);
    cr_expect_geq(configs.list.count, 13);
    vector_each (path, &configs.list) {
        size_t rows = 0;
        for (uint64_t seed = 1; seed <= SEEDS; seed++) rows += check_config(*path, seed);
        cr_expect_gt(rows, 0, "%s gave nobody anything", *path);
    }
    arena_free(&arena);
}
