/* A view that has followed each change must answer as one that is made afterwards. */
#include "sim/preview/source_view.h"

#include <criterion/criterion.h>

#include "sim/host/random.h"
#include "sim/preview/explain.h"
#include "sim/preview/row_sets.h"
#include "sim/preview/usage.h"

static const char config[] =
    "config: {edition: 3}\n"
    "streams:\n"
    "  tagged:\n"
    "    auto_subscribe: true\n"
    "    queries:\n"
    "      - SELECT name AS id FROM todos WHERE tags && (SELECT tag FROM members"
    " WHERE owner = auth.user_id())\n"
    "      - SELECT name AS id, tag FROM todos WHERE owner = auth.user_id()\n"
    "  listed:\n"
    "    auto_subscribe: true\n"
    "    query: SELECT * FROM todos WHERE tag IN (SELECT tag FROM members"
    " WHERE owner = auth.user_id())\n";

struct trial {
    struct arena arena;
    struct random random;
    struct source_db source;
    struct config_index wanted;
    int64_t todos;
};

static int64_t below(struct trial *trial, int64_t bound)
{
    return (int64_t)random_below(&trial->random, (uint64_t)bound);
}

/* Key 0 is one that the service drops, and several rows may have one name. */
static void change(struct trial *trial)
{
    struct arena *arena = &trial->arena;
    bool is_member = below(trial, 8) == 0;
    struct text table = is_member ? TEXT("members") : TEXT("todos");
    int64_t keys = is_member ? 8 : trial->todos;
    struct bson_item key = item_i64(below(trial, keys));
    struct text name = text_format(arena, "n%d", (int)below(trial, 2 * keys));
    struct text user = text_format(arena, "u%d", (int)below(trial, 2));
    struct text tags = text_format(arena, "[%d", (int)below(trial, 4));
    if (below(trial, 4)) tags = text_format(arena, "%s,%d", tags.data, (int)below(trial, 4));
    tags = text_format(arena, "%s]", tags.data);
    struct text row =
        DOCUMENT(arena, {"id", key}, {"name", item_string(name)}, {"owner", item_string(user)},
                 {"tags", item_string(tags)}, {"tag", item_i64(below(trial, 4))});

    struct error error;
    int64_t choice = below(trial, 20);
    if (choice < 3)
        source_db_delete(&trial->source, table, key, &error);
    else if (choice < 5)
        source_db_rekey(&trial->source, table, item_i64(below(trial, keys)), key, row, &error);
    else if (choice == 5 && keys < 100)
        source_db_truncate(&trial->source, table);
    else
        source_db_put(&trial->source, table, key, row, &error);
}

static void update(struct trial *trial, struct source_view *view)
{
    struct error error;
    cr_assert_eq(source_view_update(view, &trial->source, &trial->wanted, &trial->arena, &error),
                 STATUS_OK, "%s", error.message);
}

static const char *answers(struct trial *trial, const struct source_view *view,
                           const struct request *request, struct text key)
{
    struct buffer out = {.arena = &trial->arena};
    stream_usages streams = usage_by_stream(&view->index, request, out.arena);
    vector_each (each, &streams)
        buffer_format(&out, "%d buckets, %d results, %d rows, %d bytes\n", (int)each->buckets,
                      (int)each->lookup_results, (int)each->rows, (int)each->bytes);
    explanation_list explanations = explain_row(
        &view->index, &(struct question){request, TEXT("todos"), key, false}, out.arena);
    vector_each (each, &explanations)
        buffer_format(&out, "%s: %s\n", each->cause, each->detail.data);
    return buffer_text(&out).data;
}

static size_t rows_listed(struct trial *trial, struct source_view *view,
                          const struct request *request)
{
    struct arena *arena = &trial->arena;
    struct request_result result = index_resolve(&view->index, request, arena, &(struct error){0});
    bucket_list buckets = buckets_given(&view->index, &result, arena);
    return rows_apart(&view->space, &buckets, &(bucket_list){0}, SIZE_MAX, arena).count;
}

/* Gives the most rows that a user had. */
static int64_t follow(uint64_t seed, int64_t todos, int rounds)
{
    struct trial trial = {.random = {seed}, .todos = todos};
    trial.wanted = (struct config_index){.knobs = knobs_default(), .drops_falsy_keys = true};
    cr_assert_eq(
        rules_compile(&trial.arena, text_of(config), &trial.wanted.rules, &(struct error){0}),
        STATUS_OK);
    source_db_init(&trial.source, &(int64_t){0});
    struct source_view kept = {0}, fresh = {0};
    int64_t most = 0;
    for (int round = 0; round < rounds; round++) {
        for (int64_t left = 1 + below(&trial, round % 4 ? 3 : todos); left > 0; left--)
            change(&trial);
        update(&trial, &kept);
        update(&trial, &fresh);
        struct request request = {
            .token = text_format(&trial.arena, "{\"sub\":\"u%d\"}", (int)below(&trial, 2))};
        struct text key = text_format(&trial.arena, "%d", (int)below(&trial, todos));
        const char *followed = answers(&trial, &kept, &request, key);
        const char *expected = answers(&trial, &fresh, &request, key);
        cr_assert_str_eq(followed, expected, "seed %d, round %d:\n%s\nagainst\n%s", (int)seed,
                         round, followed, expected);

        int64_t rows = usage_of(&kept.index, &request, &trial.arena, &trial.arena).total.rows;
        cr_assert_eq(rows, (int64_t)rows_listed(&trial, &fresh, &request));
        if (rows > most) most = rows;
        source_view_free(&fresh);
    }
    source_view_free(&kept);
    source_db_free(&trial.source);
    arena_free(&trial.arena);
    return most;
}

Test(source_view, few_rows_that_change_often)
{
    for (uint64_t seed = 1; seed <= 5; seed++) cr_expect_gt(follow(seed, 10, 200), 3);
}

Test(source_view, buckets_large_enough_for_their_overlaps_to_be_remembered)
{
    cr_expect_gt(follow(1, 1500, 40), 600);
}
