/* Names, keys and buckets, for the shapes of query that the recorded configs leave out. */
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(compile, .fini = tear_down);

#define USER "{\"sub\":\"u\",\"list\":[1,2],\"admin\":true,\"parameters\":{\"team\":\"red\"}}"

#define expect_text(actual, expected)                                                              \
    do {                                                                                           \
        const char *got = (actual);                                                                \
        cr_expect_str_eq(got, expected, "got %s", got);                                            \
    } while (0)

static void load_query(int edition, const char *query)
{
    trial_load(&trial, trial_config(&trial, edition, query));
}

static void load_legacy(const char *parameters, const char *data)
{
    trial_load(&trial,
               text_format(&trial.arena,
                           "bucket_definitions:\n  b:\n    parameters: %s\n    data:\n    - %s\n",
                           parameters, data)
                   .data);
}

Test(compile, keys_go_by_hash_in_edition_3_and_as_written_before)
{
    const char *row = "{'id':0,'c1':1,'c4':4,'other':'o','state':'s'}";
    const char *query =
        "SELECT * FROM t WHERE c1 = auth.parameter('a') AND c4 = auth.parameter('b')";
    load_query(3, query);
    trial_add_json(&trial, "t", row);
    expect_text(trial_put_buckets(&trial), "s|0[4,1]");
    load_query(2, query);
    trial_add_json(&trial, "t", row);
    expect_text(trial_put_buckets(&trial), "s|0[1,4]");
    load_query(3, "SELECT * FROM t WHERE other = auth.user_id() AND state = auth.user_id()");
    trial_add_json(&trial, "t", row);
    expect_text(trial_put_buckets(&trial), "s|0[\"s\",\"o\"]");
}

Test(compile, branches_are_ordered_and_lone_filters_joined)
{
    load_query(3, "SELECT * FROM t WHERE a = 1 OR auth.parameter('admin') OR o = auth.user_id() OR "
                  "b = 2 AND c = 3 OR auth.parameter('x') = 1 OR d = 4 AND e IN (SELECT v FROM m)");
    expect_text(trial_names(&trial, DEFINITION_BUCKET), "s|0 s|1 s|2 s|3");
    trial_add_json(&trial, "t", "{'a':1,'b':2,'c':3,'d':4,'e':5,'o':'u'}");
    expect_text(trial_put_buckets(&trial), "s|0[5] s|1[\"u\"] s|2[] s|3[]");
    expect_text(trial_user_buckets(&trial, USER), "s|1[\"u\"] s|2[] s|3[]");
    expect_text(trial_user_buckets(&trial, "{}"), "s|3[]");
}

Test(compile, not_is_pushed_inward)
{
    load_query(3, "SELECT * FROM t WHERE NOT (o != auth.user_id() OR hidden)");
    trial_add_json(&trial, "t", "{'o':'u'}");
    trial_add_json(&trial, "t", "{'o':'v','hidden':1}");
    expect_text(trial_put_buckets(&trial), "s|0[\"u\"]");
}

Test(compile, queries_merge_whatever_the_order_of_their_links)
{
    trial_load(&trial,
               "config: {edition: 3}\nwith: {ms: SELECT v FROM m, ns: SELECT v FROM n}\n"
               "streams:\n  s:\n    queries:\n"
               "    - SELECT * FROM t WHERE a IN ms AND b IN ns\n"
               "    - SELECT * FROM u WHERE b IN ns AND a IN ms\n"
               "    - SELECT * FROM w WHERE a IN ns AND b IN ms\n"
               "    - SELECT * FROM x WHERE a IN ms AND b IN ns AND auth.user_id() IN ms\n");
    expect_text(trial_names(&trial, DEFINITION_BUCKET), "s|0 s|2 s|3");
}

Test(compile, a_cte_is_found_in_any_case)
{
    trial_load(&trial, "config: {edition: 3}\nwith: {myLists: SELECT v FROM m}\nstreams:\n  s:\n"
                       "    query: SELECT * FROM t WHERE a IN myLists AND b IN \"MYLISTS\"\n");
    expect_text(trial_names(&trial, DEFINITION_LOOKUP), "lookup#0");
    cr_expect_eq(trial.rules->warnings.count, 0);
}

Test(compile, parentheses_around_a_cte_or_a_subquery_change_nothing)
{
    trial_load(&trial, "config: {edition: 3}\nwith: {c: SELECT v FROM m}\nstreams:\n  s:\n"
                       "    query: SELECT * FROM t WHERE a IN (c) AND b IN ((SELECT v FROM n))\n");
    expect_text(trial_names(&trial, DEFINITION_LOOKUP), "lookup#0 lookup#1");
}

Test(compile, a_qualifier_is_found_in_any_case)
{
    trial_load(&trial, "config: {edition: 3}\nstreams:\n  s:\n"
                       "    query: SELECT Todo.* FROM \"Todo\" WHERE Todo.done = 0\n");
    const struct definition *bucket = trial.rules->definitions[DEFINITION_BUCKET].items[0];
    cr_expect(definition_reads(bucket, TEXT("Todo")));
    cr_expect(!definition_reads(bucket, TEXT("todo")));
}

Test(compile, the_inner_cte_wins_and_none_sees_another)
{
    trial_load(&trial,
               "config: {edition: 3}\nwith: {c: SELECT v FROM outer_table, d: SELECT v FROM c}\n"
               "streams:\n  s:\n    with: {c: SELECT v FROM inner_table}\n"
               "    query: SELECT * FROM t WHERE a IN c AND b IN (SELECT v FROM d)\n");
    const definition_list *lookups = &trial.rules->definitions[DEFINITION_LOOKUP];
    cr_assert_eq(lookups->count, 2);
    cr_expect(definition_reads(lookups->items[0], TEXT("inner_table")));
    cr_expect(definition_reads(lookups->items[1], TEXT("c")));
    cr_assert_eq(trial.rules->warnings.count, 1);
    expect_text(trial.rules->warnings.items[0].message.data, "no query uses 'c'");
}

Test(compile, a_lookup_may_only_have_to_find_something)
{
    for (int edition = 2; edition <= 3; edition++) {
        load_query(edition,
                   "SELECT * FROM t WHERE auth.user_id() IN (SELECT id FROM admins WHERE live)");
        trial_add_json(&trial, "admins", "{'id':'u','live':1}");
        trial_add_json(&trial, "admins", "{'id':'v','live':0}");
        expect_text(trial_user_buckets(&trial, USER), "s|0[]");
        expect_text(trial_user_buckets(&trial, "{\"sub\":\"v\"}"), "");
    }
}

Test(compile, a_row_lists_all_its_outputs_in_one_entry)
{
    load_query(3, "SELECT t.* FROM t, m, json_each(m.teams) e WHERE t.team = e.value AND "
                  "m.u = auth.user_id()");
    trial_add_json(&trial, "m", "{'u':'u','teams':'[1,null,2.0]'}");
    cr_expect_eq(trial.entries.count, 1);
    expect_text(trial_user_buckets(&trial, USER), "s|0[1] s|0[2]");
    cr_expect_eq(trial.result.lookup_results, 2);
}

Test(compile, a_whole_real_finds_the_entry_of_an_integer)
{
    load_query(3, "SELECT * FROM t WHERE a IN (SELECT a FROM m WHERE n = auth.parameter('n'))");
    trial_add_json(&trial, "m", "{'a':'x','n':5}");
    expect_text(trial_user_buckets(&trial, "{\"n\":5.0}"), "s|0[\"x\"]");
    expect_text(trial_user_buckets(&trial, "{\"n\":\"5\"}"), "");
}

Test(compile, a_long_chain_of_lookups_does_not_multiply)
{
    struct text query = TEXT("SELECT b FROM m");
    for (int i = 0; i < 20; i++)
        query = text_format(&trial.arena, "SELECT %s FROM m WHERE a IN (%s)", i < 19 ? "b" : "*",
                            query.data);
    load_query(3, query.data);
    for (int i = 0; i < 9; i++)
        trial_add_json(&trial, "m",
                       text_format(&trial.arena, "{'a':%d,'b':%d}", i / 3, i % 3).data);
    expect_text(trial_user_buckets(&trial, USER), "s|0[0] s|0[1] s|0[2]");
}

static void request_square(int side)
{
    load_query(3, "SELECT * FROM t WHERE a IN auth.parameter('l') AND b IN auth.parameter('l')");
    struct buffer token = {.arena = &trial.arena};
    for (int i = 0; i < side; i++) buffer_format(&token, "%s%d", i ? "," : "{\"l\":[", i);
    buffer_string(&token, "]}");
    trial_user_buckets(&trial, buffer_text(&token).data);
    cr_expect_eq(trial.result.exceeded, LIMIT_BUCKETS);
}

Test(compile, a_request_is_counted_past_its_limit_but_not_for_ever)
{
    request_square(50);
    cr_expect(trial.result.distinct_buckets == 2500 && !trial.result.is_partial);
    request_square(320);
    cr_expect(trial.result.distinct_buckets == 101001 && trial.result.is_partial);
}

Test(compile, subscriptions_bring_parameters_and_priorities)
{
    trial_load(&trial, "config: {edition: 3}\nstreams:\n  s:\n    priority: 1\n"
                       "    query: SELECT * FROM t WHERE a = subscription.parameter('a')\n");
    const struct request_subscription subscriptions[] = {
        {TEXT("other"), TEXT("{\"a\":0}"), PRIORITY_OF_STREAM},
        {TEXT("s"), TEXT("{\"a\":1}"), PRIORITY_OF_STREAM},
        {TEXT("s"), TEXT("{\"a\":1}"), 0},
        {TEXT("s"), {0}, 0}};
    trial_buckets(&trial,
                  (struct request){.subscriptions = subscriptions, .subscription_count = 4});
    cr_assert_eq(trial.result.buckets.count, 2);
    cr_expect_eq(trial.result.distinct_buckets, 1);
    for (int i = 0; i < 2; i++) {
        cr_expect_eq(trial.result.buckets.items[i].subscription, i + 1);
        cr_expect_eq(trial.result.buckets.items[i].priority, 1 - i);
    }
}

Test(compile, tables_match_by_schema_and_prefix)
{
    load_query(3, "SELECT * FROM \"log%\"");
    trial_add_json(&trial, "log_1", "{}");
    trial_add_json(&trial, "lo", "{}");
    cr_assert_eq(trial.puts.count, 1);
    cr_expect(text_is(trial.puts.items[0].put.table, "log_1"));
    load_query(3, "SELECT * FROM app.t");
    trial_add_json(&trial, "t", "{}");
    trial_add_json(&trial, "app.t", "{}");
    cr_assert_eq(trial.puts.count, 1);
    cr_expect(text_is(trial.puts.items[0].put.table, "t"));
    trial_load(&trial, DEFAULT_CONFIG_YAML);
    trial_add_json(&trial, "app.t", "{}");
    expect_text(trial_put_buckets(&trial), "global[]");
}

Test(compile, edition_2_keeps_written_order_and_one_lookup_for_a_subquery)
{
    load_query(2, "SELECT * FROM t WHERE a = 1 OR b = 2 OR o = auth.user_id() OR l IN "
                  "(SELECT id FROM lists WHERE y = auth.user_id() AND (x = 'v' OR x = 'w'))");
    expect_text(trial_names(&trial, DEFINITION_BUCKET), "s|0 s|1 s|2");
    expect_text(trial_names(&trial, DEFINITION_LOOKUP), "s#0");
    trial_add_json(&trial, "t", "{'a':1,'o':'u','l':7}");
    trial_add_json(&trial, "lists", "{'id':7,'x':'v','y':'u'}");
    expect_text(trial_put_buckets(&trial), "s|0[] s|1[\"u\"] s|2[7]");
    expect_text(trial_user_buckets(&trial, USER), "s|0[] s|1[\"u\"] s|2[7]");
}

Test(compile, a_constant_beside_a_subquery_needs_no_lookup_result)
{
    for (int edition = 2; edition <= 3; edition++) {
        load_query(edition, "SELECT * FROM t WHERE a = auth.user_id() AND "
                            "(auth.user_id() IN (SELECT b FROM m) OR true)");
        expect_text(trial_user_buckets(&trial, USER), edition == 2 ? "s|1[\"u\"]" : "s|0[\"u\"]");
    }
}

Test(compile, legacy_queries_build_names_from_their_own_column_order)
{
    load_legacy("['SELECT 1 AS a, 2 AS b', 'SELECT 4 AS b, 3 AS a']",
                "SELECT * FROM t WHERE y = bucket.b AND x = bucket.a");
    trial_add_json(&trial, "t", "{'x':3,'y':4}");
    expect_text(trial_put_buckets(&trial), "b[3,4]");
    expect_text(trial_user_buckets(&trial, USER), "b[1,2] b[4,3]");
}

Test(compile, legacy_keeps_a_null_element_but_not_a_null_column)
{
    load_legacy("SELECT request.jwt() ->> 'none' AS k",
                "SELECT * FROM t WHERE bucket.k IN tags OR tag = bucket.k");
    trial_add_json(&trial, "t", "{'tags':'[1,null]','tag':null}");
    expect_text(trial_put_buckets(&trial), "b[1] b[null]");
    expect_text(trial_user_buckets(&trial, USER), "b[null]");
}

Test(compile, a_token_parameter_names_its_own_column)
{
    load_legacy("SELECT token_parameters.user_id, token_parameters.team",
                "SELECT * FROM t WHERE u = bucket.user_id AND k = bucket.team");
    expect_text(trial_user_buckets(&trial, USER), "b[\"u\",\"red\"]");
}

Test(compile, a_parameter_query_may_select_nothing)
{
    load_legacy("SELECT WHERE request.user_id() = 'u'", "SELECT * FROM t");
    expect_text(trial_user_buckets(&trial, USER), "b[]");
    expect_text(trial_user_buckets(&trial, "{\"sub\":\"v\"}"), "");

    load_legacy("SELECT FROM admins WHERE id = request.user_id()", "SELECT * FROM t");
    expect_text(trial_user_buckets(&trial, USER), "");
    trial_add_json(&trial, "admins", "{'id':'u'}");
    expect_text(trial_user_buckets(&trial, USER), "b[]");
}

Test(compile, legacy_parameters_come_from_the_token_an_array_or_a_table)
{
    const char *data = "SELECT * FROM t WHERE k = bucket.k";
    load_legacy(
        "SELECT token_parameters.team AS k, 1 AS _priority WHERE token_parameters.user_id = 'u'",
        data);
    expect_text(trial_user_buckets(&trial, USER), "b[\"red\"]");
    cr_expect_eq(trial.result.buckets.items[0].priority, 1);
    expect_text(trial_user_buckets(&trial, "{\"sub\":\"v\"}"), "");

    load_legacy("SELECT value AS k FROM json_each(request.jwt() -> 'list')", data);
    expect_text(trial_user_buckets(&trial, USER), "b[1] b[2]");
    load_legacy("SELECT 7 AS k FROM json_each(request.jwt() -> 'list')", data);
    expect_text(trial_user_buckets(&trial, USER), "b[7]");
    expect_text(trial_user_buckets(&trial, "{}"), "");

    load_legacy("[SELECT 0 AS k, SELECT k FROM m WHERE id IN request.jwt() -> 'list' AND "
                "request.jwt() ->> 'admin']",
                data);
    expect_text(trial_names(&trial, DEFINITION_LOOKUP), "b#2");
    trial_add_json(&trial, "m", "{'id':2,'k':'two'}");
    trial_add_json(&trial, "m", "{'id':3,'k':'three'}");
    expect_text(trial_user_buckets(&trial, USER), "b[\"two\"] b[0]");
    expect_text(trial_user_buckets(&trial, "{\"list\":[2]}"), "b[0]");
}

Test(compile, a_user_parameter_is_the_connections)
{
    load_legacy("SELECT user_parameters.page AS k", "SELECT * FROM t WHERE k = bucket.k");
    text_list names = trial_buckets(&trial, (struct request){.connection = TEXT("{\"page\":4}")});
    expect_text(text_list_join(&trial.arena, &names, " ").data, "b[4]");
}

Test(compile, an_array_may_overlap_a_subquery)
{
    load_query(3, "SELECT * FROM t WHERE tags && (SELECT tag FROM m WHERE o = auth.user_id())");
    trial_add_json(&trial, "t", "{'tags':'[1,2]'}");
    trial_add_json(&trial, "m", "{'tag':2,'o':'u'}");
    trial_add_json(&trial, "m", "{'tag':3,'o':'v'}");
    expect_text(trial_put_buckets(&trial), "s|0[1] s|0[2]");
    expect_text(trial_user_buckets(&trial, USER), "s|0[2]");
}

Test(compile, of_two_columns_tied_to_one_legacy_key_the_first_names_the_bucket)
{
    load_legacy("SELECT 1 AS k", "SELECT * FROM t WHERE a = bucket.k AND b = bucket.k");
    trial_add_json(&trial, "t", "{'a':1,'b':1}");
    trial_add_json(&trial, "t", "{'a':2,'b':3}");
    trial_add_json(&trial, "t", "{'a':4,'b':null}");
    expect_text(trial_put_buckets(&trial), "b[1] b[2]");
}

Test(compile, a_row_on_which_a_lookup_fails_gives_no_entry)
{
    load_query(3, "SELECT * FROM t WHERE a IN (SELECT v ->> 0 FROM m)");
    trial_add_json(&trial, "m", "{'v':'[7]'}");
    trial_add_json(&trial, "m", "{'v':'[8'}");
    cr_expect_not_null(trial.failure);
    expect_text(trial_user_buckets(&trial, USER), "s|0[7]");
}

Test(compile, a_no_break_space_is_a_blank)
{
    load_query(3, "SELECT\xc2\xa0*\xc2\xa0"
                  "FROM t");
    expect_text(trial_names(&trial, DEFINITION_BUCKET), "s|0");
}

Test(compile, the_cache_gives_one_pointer_for_one_text)
{
    struct context context = {.rules_cache = rules_cache_new(), .error = &trial.error};
    const struct rules *first, *second;
    cr_assert_eq(rules_load(&context, TEXT(DEFAULT_CONFIG_YAML), &first), STATUS_OK);
    cr_expect_eq(rules_load(&context, TEXT("streams: ["), &second), STATUS_REFUSED);
    rules_cache_trim(context.rules_cache);
    struct text copy = text_copy(&trial.arena, TEXT(DEFAULT_CONFIG_YAML));
    cr_assert_eq(rules_load(&context, copy, &second), STATUS_OK);
    cr_expect_eq(first, second);
    rules_cache_free(context.rules_cache);
}

Test(compile, a_cache_that_has_outgrown_its_bound_starts_afresh)
{
    struct context context = {.rules_cache = rules_cache_new(), .error = &trial.error};
    const struct rules *rules;
    for (int i = 0; i < 100; i++) {
        struct text yaml = text_format(&trial.arena, "bucket_definitions: {b%d: {data: [%s]}}",
                                       i % 40, "SELECT * FROM t");
        cr_assert_eq(rules_load(&context, yaml, &rules), STATUS_OK);
        cr_assert(rules_find(rules, DEFINITION_BUCKET, text_format(&trial.arena, "b%d", i % 40)));
        rules_cache_trim(context.rules_cache);
    }
    rules_cache_free(context.rules_cache);
}
