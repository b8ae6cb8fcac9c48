/* The oracle's rows, against rows worked out by hand. No storage takes part. */
#include <strings.h>

#include "sim/check/oracle/oracle.h"
#include "sim/host/random.h"
#include "tests/support/fixture.h"

static struct {
    int64_t now_ms;
    struct arena arena;
    struct error error;
    struct source_db source;
    struct source_history history;
    struct query_plans plans;
    struct oracle oracle;
    struct client_request request;
    struct row_limit limit;
} the;

static void put(const char *table, const char *json)
{
    struct text row = document_from_json(&the.arena, "%s", json);
    struct buffer wide = {.arena = &the.arena};
    size_t start = doc_begin(&wide);
    for (struct doc_cursor field = doc_fields(row); doc_next(&field);)
        doc_put_named(&wide, field.name,
                      field.item.type == ITEM_INT32 ? item_i64(field.item.integer) : field.item);
    row = doc_end(&wide, start);
    cr_assert_eq(source_db_put(&the.source, text_of(table), doc_get(row, "id"), row, &the.error),
                 STATUS_OK);
}

static void set_up(void)
{
    source_db_init(&the.source, &the.now_ms);
    the.history = (struct source_history){.source = &the.source, .arena = &the.arena};
    the.plans.by_select.arena = &the.arena;
    the.oracle = (struct oracle){.source = &the.history, .plans = &the.plans};
    the.request.token = TEXT("{\"sub\":\"ana\",\"lists\":[2,null],\"admin\":true}");
    the.limit = (struct row_limit){1000, 1000};

    put("members", "{'id': 'm1', 'login': 'ana', 'list': 1, 'role': 'owner'}");
    put("members", "{'id': 'm2', 'login': 'ben', 'list': 2, 'role': 'owner'}");
    put("members", "{'id': 'm3', 'login': 'ana', 'list': null, 'role': 'guest'}");
    put("tasks", "{'id': 'a', 'list': 1, 'owner': 'ana', 'tags': '[\\'ben\\']', 'done': 0}");
    put("tasks", "{'id': 'b', 'list': 1.0, 'owner': 'ben', 'tags': '[\\'ana\\',null]', 'done': 1}");
    put("tasks", "{'id': 'c', 'list': '1', 'owner': null, 'tags': '[]'}");
    put("tasks", "{'id': 'd', 'list': 2, 'owner': 'ana', 'tags': 'not json', 'done': 0}");
    put("tasks", "{'id': 'e', 'list': null, 'owner': 'ben', 'tags': null, 'done': 0}");
    put("notes", "{'id': 'x', 'task': 'b'}");
    put("notes", "{'id': 'y', 'task': 'd'}");
}

static void tear_down(void)
{
    oracle_free(&the.oracle);
    source_history_free(&the.history);
    source_db_free(&the.source);
    arena_free(&the.arena);
}

TestSuite(oracle, .init = set_up, .fini = tear_down);

static void aim(const char *yaml)
{
    cr_assert_eq(config_parse(&the.arena, text_of(yaml), &the.request.config, &the.error),
                 STATUS_OK, "%s", the.error.message);
    oracle_aim(&the.oracle, &the.request);
}

static void aim_at_query(const char *sql)
{
    aim(text_format(&the.arena,
                    "config: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n"
                    "    with:\n      mine: SELECT list FROM members WHERE login = auth.user_id()\n"
                    "    query: >\n      %s\n",
                    sql)
            .data);
}

static void aim_at_legacy(const char *parameters, const char *data)
{
    aim(text_format(&the.arena,
                    "bucket_definitions:\n  b:\n    parameters: %s\n    data:\n      - %s\n",
                    parameters, data)
            .data);
}

/* The one-letter ids in order, in capitals if the row is allowed but not required. */
static const char *rows_at(int64_t lsn, int priority)
{
    oracle_advance(&the.oracle, lsn, the.limit);
    struct buffer ids = {.arena = &the.arena};
    for (int id = 'a'; id <= 'z'; id++) {
        map_each (entry, &the.oracle.rows) {
            const struct wanted_row *row = entry->value;
            bool allowed = false;
            for (const struct expected_version *expected = row->versions; expected;
                 expected = expected->next)
                allowed |= expected->answer != ANSWER_NO;
            if (allowed && row->id.data[0] == id)
                buffer_byte(&ids, (char)(wanted_row_duty(row, priority) ? id : id - 'a' + 'A'));
        }
    }
    return buffer_text(&ids).data;
}

static const char *rows_of_priority(int priority)
{
    return rows_at(source_db_head(&the.source), priority);
}

static const char *rows(void) { return rows_of_priority(PRIORITY_DEFAULT); }

Test(oracle, runs_queries_as_sql)
{
    const char *const cases[][2] = {
        {"SELECT * FROM tasks", "abcde"},
        {"SELECT * FROM tasks WHERE owner = auth.user_id()", "ad"},
        {"SELECT * FROM tasks WHERE NOT (owner != auth.user_id() OR done = 1)", "ad"},
        {"SELECT * FROM tasks WHERE done != 1", "acde"},
        {"SELECT * FROM tasks WHERE auth.parameter('admin') OR done", "abcde"},
        {"SELECT * FROM tasks WHERE owner = auth.parameter('absent')", ""},
        {"SELECT * FROM tasks WHERE list IN auth.parameter('lists')", "d"},
        {"SELECT * FROM tasks WHERE auth.user_id() IN tags", "b"},
        {"SELECT * FROM tasks WHERE list IN mine", "ab"},
        {"SELECT * FROM tasks WHERE list IN mine AND done = 0 OR owner = auth.user_id()", "ad"},
        {"SELECT * FROM notes WHERE task IN (SELECT id FROM tasks WHERE list IN mine)", "x"},
        {"SELECT * FROM tasks WHERE tags && (SELECT login FROM members WHERE list = 2)", "a"},
        {"SELECT n.* FROM members m JOIN tasks t ON t.list = m.list JOIN notes n ON n.task = t.id"
         " WHERE m.login = 'ben'",
         "y"},
        {"SELECT t.* FROM tasks t, json_each(t.tags) j WHERE j.value = auth.user_id()", "b"},
        {"SELECT t.* FROM tasks t, json_each(auth.parameter('lists')) j WHERE t.list = j.value",
         "d"},
        {"SELECT id, tags ->> '$.0' AS first FROM tasks", "abce"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        aim_at_query(cases[i][0]);
        cr_expect_str_eq(rows(), cases[i][1], "%s gave %s", cases[i][0], rows());
    }
}

Test(oracle, leaves_open_what_depends_on_the_branches)
{
    aim_at_query("SELECT * FROM tasks WHERE owner = auth.user_id() OR auth.user_id() IN tags");
    cr_expect_str_eq(rows(), "abD");
    aim_at_query("SELECT t.* FROM tasks t, empty e WHERE t.done = 1 OR t.list = e.list");
    cr_expect_str_eq(rows(), "B");
}

Test(oracle, links_no_blobs)
{
    put("members",
        "{'id': 'm4', 'login': 'ana', 'list': {'$binary': {'base64': 'AA==', 'subType': '00'}}}");
    put("tasks", "{'id': 'f', 'list': {'$binary': {'base64': 'AA==', 'subType': '00'}}}");
    aim_at_query("SELECT * FROM tasks WHERE list IN mine");
    cr_expect_str_eq(rows(), "ab");
}

Test(oracle, follows_changes_to_both_sides_of_a_join)
{
    aim_at_query("SELECT * FROM tasks WHERE list IN mine");
    cr_expect_str_eq(rows(), "ab");
    put("tasks", "{'id': 'a', 'list': 2}");
    put("tasks", "{'id': 'f', 'list': 1}");
    cr_expect_str_eq(rows(), "bf");
    put("members", "{'id': 'm1', 'login': 'ana', 'list': 2}");
    cr_expect_str_eq(rows(), "ad");
    source_db_truncate(&the.source, TEXT("tasks"));
    cr_expect_str_eq(rows(), "");
}

Test(oracle, looks_only_at_the_rows_that_changed)
{
    aim_at_query("SELECT * FROM tasks WHERE list IN mine");
    rows();
    oracle_mark_judged(&the.oracle);
    put("tasks", "{'id': 'b', 'list': 1}");
    put("notes", "{'id': 'z'}");
    put("members", "{'id': 'm2', 'login': 'ben', 'list': 1}");
    rows();
    cr_expect_eq(the.oracle.unjudged.count, 1);
}

Test(oracle, accepts_any_current_version_of_a_row)
{
    aim_at_query("SELECT owner AS id, done FROM tasks WHERE owner = 'ben'");
    cr_expect_str_eq(rows(), "b");
    const struct wanted_row *row = oracle_touch(&the.oracle, TEXT("tasks"), TEXT("ben"));
    cr_expect(wanted_row_allows(row, TEXT("{\"id\":\"ben\",\"done\":0}")));
    cr_expect(wanted_row_allows(row, TEXT("{\"id\":\"ben\",\"done\":1}")));
    put("tasks", "{'id': 'b', 'owner': 'ana'}");
    rows();
    cr_expect_not(wanted_row_allows(row, TEXT("{\"id\":\"ben\",\"done\":1}")));
}

/* {"id":"a","owner":"ana"} has 24 characters, and with a null for owner 23. */
Test(oracle, expects_no_row_over_the_size_limit)
{
    the.limit = (struct row_limit){23, 23};
    aim_at_query("SELECT id, owner FROM tasks");
    cr_expect_str_eq(rows(), "c");
    the.limit.high = 24;
    aim_at_query("SELECT id, owner FROM tasks");
    cr_expect_str_eq(rows(), "ABcDE");
}

Test(oracle, runs_a_stream_once_for_each_subscription)
{
    struct oracle_subscription subscriptions[] = {{TEXT("s"), TEXT("{\"l\":1}"), -1},
                                                  {TEXT("s"), TEXT("{\"l\":2}"), 0},
                                                  {TEXT("other"), TEXT("{\"l\":\"1\"}"), -1}};
    the.request.subscriptions = subscriptions;
    the.request.subscription_count = COUNT_OF(subscriptions);
    aim("config: {edition: 3}\nstreams:\n  s:\n    priority: 2\n"
        "    query: SELECT * FROM tasks WHERE list = subscription.parameter('l')\n");
    cr_expect_str_eq(rows_of_priority(2), "abd");
    cr_expect_str_eq(rows_of_priority(1), "ABd");
}

Test(oracle, runs_legacy_parameter_queries)
{
    aim_at_legacy("SELECT list FROM members WHERE login = request.user_id()",
                  "SELECT * FROM tasks WHERE list = bucket.list");
    cr_expect_str_eq(rows(), "ab");
    put("members", "{'id': 'm2', 'login': 'ana', 'list': 2}");
    cr_expect_str_eq(rows(), "abd");

    /* The null of m3 names a bucket, which only a null element of an array gets into. */
    aim_at_legacy("SELECT list FROM members WHERE login = request.user_id()",
                  "SELECT * FROM tasks WHERE bucket.list IN tags");
    cr_expect_str_eq(rows(), "b");

    /* Keys go by place, whatever a later query calls them. */
    aim_at_legacy("[\"SELECT 1 AS l, 'ana' AS o\", \"SELECT 2 AS o, 'ana' AS l\"]",
                  "SELECT * FROM tasks WHERE list = bucket.l AND owner = bucket.o");
    cr_expect_str_eq(rows(), "ad");

    aim_at_legacy("[\"SELECT 1 AS l, 1 AS _priority\", \"SELECT 2 AS l\"]",
                  "SELECT * FROM tasks WHERE list = bucket.l");
    cr_expect_str_eq(rows_of_priority(1), "abD");
}

Test(oracle, follows_rows_into_and_out_of_a_key)
{
    aim_at_query("SELECT * FROM tasks WHERE owner = auth.user_id()");
    cr_expect_str_eq(rows(), "ad");
    put("tasks", "{'id': 'a', 'owner': 'ben'}");
    put("tasks", "{'id': 'a', 'owner': 'cy'}");
    put("tasks", "{'id': 'b', 'owner': 'ana'}");
    cr_expect_str_eq(rows(), "bd");
    source_db_truncate(&the.source, TEXT("tasks"));
    cr_expect_str_eq(rows(), "");
}

static void change_at_random(struct random *random)
{
    static const char *const tables[] = {"tasks", "members", "notes"};
    static const char *const names[] = {"'ana'", "'ben'", "null"};
    static const char *const lists[] = {"1", "2", "2.0", "3", "null"};
    static const char *const tags[] = {"'[]'", "'[1,2,2]'", "'[3,null]'", "'[\\'ana\\']'"};
    const char *table = random_pick(random, tables);
    char id[] = {(char)('a' + random_below(random, 6)), '\0'};
    struct buffer row = {.arena = &the.arena};
    buffer_format(&row, "{'id': '%s', 'owner': %s", id, random_pick(random, names));
    buffer_format(&row, ", 'login': %s", random_pick(random, names));
    buffer_format(&row, ", 'list': %s", random_pick(random, lists));
    buffer_format(&row, ", 'tags': %s", random_pick(random, tags));
    buffer_format(&row, ", 'task': '%c'", (char)('a' + random_below(random, 6)));
    buffer_format(&row, ", 'done': %d}", random_percent(random, 50));
    if (random_percent(random, 2))
        source_db_truncate(&the.source, text_of(table));
    else if (random_percent(random, 20))
        source_db_delete(&the.source, text_of(table), item_string(text_of(id)), &the.error);
    else
        put(table, buffer_text(&row).data);
}

/* Asks a query about every row of its table, with no routes. */
static const char *rows_by_scan(int64_t lsn)
{
    const struct select *select = the.request.config->streams.items[0].queries.items[0];
    struct query_run run = query_run_new(query_plan(&the.plans, select), &the.history, &the.arena);
    run.lsn = lsn;
    run.scope.arena = &the.arena;
    run.scope.parameters[PARAMETERS_AUTH] = the.request.token;
    struct buffer ids = {.arena = &the.arena};
    for (int letter = 'a'; letter <= 'z'; letter++) {
        char id = (char)letter;
        struct bson_item key = item_string(text_copy(&the.arena, (struct text){&id, 1}));
        const struct past_version *row =
            past_row_at(source_history_row(&the.history, select->output->table.name, key), lsn);
        if (version_is_row(row) && query_selects(&run, row) != ANSWER_NO) buffer_byte(&ids, id);
    }
    return buffer_text(&ids).data;
}

Test(oracle, routes_miss_no_row_that_a_scan_finds)
{
    static const char *const filters[] = {
        "list IN mine",
        "owner = auth.user_id() OR list IN mine OR done = 1",
        "owner = auth.user_id() AND list IN (SELECT list FROM notes WHERE done)",
        "list IN mine AND id IN (SELECT task FROM notes WHERE owner = auth.user_id())",
        "id IN (SELECT task FROM notes WHERE list IN mine OR owner = auth.user_id())",
        "auth.user_id() IN (SELECT login FROM members WHERE done) OR owner = auth.user_id()",
        "tags && (SELECT list FROM members WHERE auth.user_id() IN tags)",
        ("list IN (SELECT value FROM json_each(auth.parameter('lists'))) AND "
         "auth.parameter('admin')"),
        ("list IN (SELECT j.value FROM members m, json_each(m.tags) j"
         " WHERE m.login = auth.user_id())"),
        "list IN (SELECT list FROM tasks WHERE owner = auth.user_id())",
    };
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        aim_at_query(text_format(&the.arena, "SELECT * FROM tasks WHERE %s", filters[i]).data);
        for (int round = 0; round < 150; round++) {
            /* Another client is ahead, so the indexes hold changes that this one must not see. */
            int64_t lsn = source_db_head(&the.source);
            for (size_t left = random_below(&random, 5); left > 0; left--)
                change_at_random(&random);
            source_history_reach(&the.history, source_db_head(&the.source));
            const char *found = rows_at(lsn, PRIORITY_DEFAULT), *scanned = rows_by_scan(lsn);
            cr_assert(strcasecmp(found, scanned) == 0, "%s gave %s, not %s", filters[i], found,
                      scanned);
        }
    }
}

Test(oracle, looks_only_at_the_rows_behind_a_membership_that_changed)
{
    aim_at_query("SELECT * FROM tasks WHERE list IN mine");
    rows();
    oracle_mark_judged(&the.oracle);
    put("members", "{'id': 'm2', 'login': 'ana', 'list': 2}");
    cr_expect_str_eq(rows(), "abd");
    cr_expect_eq(the.oracle.unjudged.count, 1);
}
