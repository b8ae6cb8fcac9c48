/* Which edits keep a definition's id. */
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(equality, .fini = tear_down);

/* For each of the new config's definitions of that kind, K if it keeps an id and N if not. */
static const char *verdicts(const char *before, const char *after, enum definition_kind kind,
                            enum event_mode mode)
{
    const struct rules *old = trial_load(&trial, before), *new = trial_load(&trial, after);
    struct buffer out = {.arena = &trial.arena};
    vector_each (fresh, &new->definitions[kind]) {
        const struct definition *stored = rules_find(old, kind, (*fresh)->name);
        buffer_byte(&out, stored && definition_equal(stored, *fresh, mode) ? 'K' : 'N');
    }
    return buffer_text(&out).data;
}

static const char *streams(const char *yaml)
{
    return text_format(&trial.arena, "config: {edition: 3}\nstreams:\n  %s\n", yaml).data;
}

static const char *events(const char *yaml)
{
    return text_format(&trial.arena, "%sevent_definitions:\n  %s\n", streams("{}"), yaml).data;
}

static void expect_configs(const char *before, const char *after, const char *buckets,
                           const char *lookups)
{
    const char *got = verdicts(before, after, DEFINITION_BUCKET, EVENTS_DRAFT);
    cr_expect_str_eq(got, buckets, "buckets %s, not %s:\n%s%s", got, buckets, before, after);
    got = verdicts(before, after, DEFINITION_LOOKUP, EVENTS_DRAFT);
    cr_expect_str_eq(got, lookups, "lookups %s, not %s:\n%s%s", got, lookups, before, after);
}

static void expect_streams(const char *before, const char *after, const char *buckets,
                           const char *lookups)
{
    expect_configs(streams(before), streams(after), buckets, lookups);
}

static void expect_queries(const char *before, const char *after, const char *buckets,
                           const char *lookups)
{
    expect_configs(trial_config(&trial, 3, before), trial_config(&trial, 3, after), buckets,
                   lookups);
}

static void expect_events(const char *before, const char *after, const char *draft,
                          const char *later)
{
    cr_expect_str_eq(verdicts(events(before), events(after), DEFINITION_EVENT, EVENTS_DRAFT), draft,
                     "draft: %s to %s", before, after);
    cr_expect_str_eq(verdicts(events(before), events(after), DEFINITION_EVENT, EVENTS_LATER), later,
                     "later: %s to %s", before, after);
}

static const char *payload(const char *query)
{
    return text_format(&trial.arena, "e:\n    payloads:\n    - |\n      %s", query).data;
}

/* One edit of a query on t, made in a bucket, a lookup and an event. `expected` has a letter for
 * each of these, and then one for the later events. */
static void expect_edit(const char *before, const char *after, const char *expected)
{
    char letters[4][2] = {{expected[0]}, {expected[1]}, {expected[2]}, {expected[3]}};
    expect_queries(before, after, letters[0], "");
    expect_queries(
        text_format(&trial.arena, "SELECT * FROM u WHERE x IN (%s\n      )", before).data,
        text_format(&trial.arena, "SELECT * FROM u WHERE x IN (%s\n      )", after).data, "K",
        letters[1]);
    expect_events(payload(before), payload(after), letters[2], letters[3]);
}

static void expect_filter_edit(const char *before, const char *after, const char *expected)
{
    expect_edit(text_format(&trial.arena, "SELECT id FROM t WHERE %s", before).data,
                text_format(&trial.arena, "SELECT id FROM t WHERE %s", after).data, expected);
}

Test(equality, spelling)
{
    expect_edit("SELECT id FROM t WHERE CAST(a AS text) = 'x' AND b = 1",
                "select  \"id\" /* key */ From \"t\" where (T.A::TEXT='x') and b=TRUE -- end",
                "KKKK");
}

Test(equality, stream_settings_and_ctes)
{
    const char *named = "s: {with: {mine: SELECT v FROM m WHERE u = auth.user_id()},"
                        " query: SELECT * FROM t WHERE x IN mine}";
    expect_streams(named,
                   "s: {priority: 0, auto_subscribe: true, query: SELECT * FROM t WHERE x IN other,"
                   " with: {other: SELECT v FROM m WHERE u = auth.user_id()}}",
                   "K", "K");
    expect_streams(
        named, "s: {query: SELECT * FROM t WHERE x IN (SELECT v FROM m WHERE u = auth.user_id())}",
        "K", "K");
}

Test(equality, moving_links)
{
    const char *join =
        "SELECT t.* FROM t, m WHERE t.a = m.a AND t.b = m.b AND m.u = auth.user_id() "
        "AND t.c = 1 AND m.d = 1";
    expect_queries(join,
                   "SELECT t.* FROM t, m WHERE t.c = 1 AND m.d = 1 AND auth.user_id() = m.u AND "
                   "m.a = t.a AND m.b = t.b",
                   "K", "K");
    expect_queries(
        join,
        "SELECT t.* FROM t, m WHERE t.b = m.b AND t.a = m.a AND m.u = auth.user_id() AND "
        "t.c = 1 AND m.d = 1",
        "K", "N");
    expect_queries("SELECT * FROM t WHERE a IN (SELECT a FROM m) AND b IN (SELECT b FROM n)",
                   "SELECT * FROM t WHERE b IN (SELECT b FROM n) AND a IN (SELECT a FROM m)", "K",
                   "NN");
}

Test(equality, another_source_for_a_key)
{
    expect_queries(
        "SELECT * FROM t WHERE o = auth.user_id() AND x IN (SELECT v FROM m WHERE u = "
        "auth.user_id())",
        "SELECT * FROM t WHERE o = subscription.parameter('o') AND x IN (SELECT v FROM m "
        "WHERE u = connection.parameter('u'))",
        "K", "K");
}

Test(equality, reordering_a_row_filter)
{
    expect_filter_edit("a = 1 AND b = 2", "b = 2 AND a = 1", "NNKN");
    expect_queries("SELECT id FROM t WHERE a = 1 OR b = 2", "SELECT id FROM t WHERE b = 2 OR a = 1",
                   "N", "");
    expect_events(payload("SELECT id FROM t WHERE a = 1 OR b = 2 AND (c OR d)"),
                  payload("SELECT id FROM t WHERE (d OR c) AND b = 2 OR a = 1"), "K", "N");
}

Test(equality, reordering_an_or_beside_a_link)
{
    expect_queries("SELECT id FROM t WHERE (a = 1 OR b = 2) AND o = auth.user_id()",
                   "SELECT id FROM t WHERE (b = 2 OR a = 1) AND o = auth.user_id()", "K", "");
    expect_queries("SELECT id FROM t WHERE x IN (SELECT v FROM m WHERE a = 1 OR b = 2)",
                   "SELECT id FROM t WHERE x IN (SELECT v FROM m WHERE b = 2 OR a = 1)", "K", "NN");
}

Test(equality, turning_a_comparison_around)
{
    expect_filter_edit("a = 1", "1 = a", "NNKN");
    expect_filter_edit("a > 0", "0 < a", "NNKN");
    expect_filter_edit("a >= 0", "0 <= a", "NNKN");
    expect_filter_edit("a > 0", "a < 0", "NNNN");
    expect_events(payload("SELECT a = b AS same FROM t"), payload("SELECT b = a AS same FROM t"),
                  "K", "N");
}

Test(equality, rewrites_that_no_mode_sees_through)
{
    expect_filter_edit("a + b = 1", "b + a = 1", "NNNN");
    expect_filter_edit("a * b = 1", "b * a = 1", "NNNN");
    expect_filter_edit("a IN ARRAY[1, 2]", "a IN ARRAY[2, 1]", "NNNN");
    expect_filter_edit("CASE a WHEN 1 THEN 1 WHEN 2 THEN 0 ELSE 0 END",
                       "CASE a WHEN 2 THEN 0 WHEN 1 THEN 1 ELSE 0 END", "NNNN");
    expect_filter_edit("a = 1", "a = 1.0", "NNNN");
    expect_filter_edit("a > 0", "a >= 1", "NNNN");
}

Test(equality, changing_a_row_filter)
{
    expect_filter_edit("a = 1", "a = 2", "NNNN");
    expect_filter_edit("a = 1", "b = 1", "NNNN");
    expect_filter_edit("a = 1", "a = '1'", "NNNN");
    expect_filter_edit("a = b", "a = 'b'", "NNNN");
    expect_filter_edit("a - (b - c) = 0", "a - b - c = 0", "NNNN");
    expect_filter_edit("a = NULL", "a = \"NULL\"", "NNNN");
}

Test(equality, output_columns)
{
    static const char *const edits[] = {"SELECT id, a, b FROM t", "SELECT id FROM t",
                                        "SELECT id, a AS b FROM t", "SELECT a, id FROM t"};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        expect_queries("SELECT id, a FROM t", edits[i], "N", "");
        expect_events(payload("SELECT id, a FROM t"), payload(edits[i]), "N", "N");
    }
    const char *used = "SELECT t.* FROM t, (SELECT a AS v FROM m) s WHERE t.x = s.v";
    expect_queries(used, "SELECT t.* FROM t, (SELECT b, a AS w FROM m) s WHERE t.x = s.w", "K",
                   "K");
    expect_queries(used, "SELECT t.* FROM t, (SELECT b AS v FROM m) s WHERE t.x = s.v", "K", "N");
}

Test(equality, table_alias)
{
    expect_edit("SELECT id FROM t", "SELECT id FROM t AS x", "NKKK");
    expect_edit("SELECT id FROM t AS x", "SELECT y.id FROM t AS y", "NKKK");
}

Test(equality, default_schema)
{
    expect_edit("SELECT id FROM t", "SELECT id FROM public.t", "NNNN");
}

Test(equality, renaming)
{
    expect_streams("s: {query: SELECT * FROM t WHERE x IN (SELECT v FROM m)}",
                   "r: {query: SELECT * FROM t WHERE x IN (SELECT v FROM m)}", "N", "K");
    expect_events("e: {payloads: [SELECT a FROM t]}", "f: {payloads: [SELECT a FROM t]}", "N", "N");
}

Test(equality, reordering_events_and_payloads)
{
    expect_events(
        "{e: {payloads: [SELECT a FROM t, SELECT b FROM u]}, f: {payloads: [SELECT a FROM t]}}",
        "{f: {payloads: [SELECT a FROM t]}, e: {payloads: [SELECT b FROM u, SELECT a FROM t]}}",
        "KK", "KK");
}

Test(equality, adding_or_removing_a_payload)
{
    const char *one = "e: {payloads: [SELECT a FROM t]}";
    const char *two = "e: {payloads: [SELECT a FROM t, SELECT b FROM u]}";
    expect_events(one, two, "N", "N");
    expect_events(two, one, "N", "N");
}

Test(equality, adding_or_removing_a_merged_query)
{
    const char *one = "s: {queries: [SELECT * FROM t WHERE x IN (SELECT v FROM m)]}";
    const char *two = "s: {queries: [SELECT * FROM t WHERE x IN (SELECT v FROM m),"
                      " SELECT * FROM u WHERE y IN (SELECT v FROM m)]}";
    expect_streams(one, two, "N", "K");
    expect_streams(two, one, "N", "K");
}

#define ON_M "SELECT * FROM t WHERE x IN (SELECT v FROM m)"
#define ON_N "SELECT * FROM u WHERE y IN (SELECT v FROM n)"

Test(equality, reordering_or_inserting_queries_and_streams)
{
    expect_streams("{a: {query: " ON_M "}, b: {query: " ON_N "}}",
                   "{b: {query: " ON_N "}, a: {query: " ON_M "}}", "KK", "NN");
    expect_streams("s: {queries: [" ON_M ", " ON_N "]}", "s: {queries: [" ON_N ", " ON_M "]}", "NN",
                   "NN");
    expect_streams("s: {queries: [" ON_M "]}", "s: {queries: [" ON_M ", " ON_N "]}", "KN", "KN");
    expect_streams("s: {queries: [SELECT * FROM t, SELECT * FROM u]}",
                   "s: {queries: [SELECT * FROM u, SELECT * FROM t]}", "K", "");
}

Test(equality, editing_only_a_subquery)
{
    expect_queries(ON_M, "SELECT * FROM t WHERE x IN (SELECT v FROM m WHERE live)", "K", "N");
}

Test(equality, what_storage_loses_never_keeps_its_id)
{
    expect_filter_edit("CASE WHEN a THEN 1 ELSE 0 END", "CASE WHEN a THEN 1 ELSE 0 END", "NNKK");
    expect_filter_edit("CASE a WHEN 1 THEN 1 END", "CASE a WHEN 1 THEN 1 END", "NNKK");
    expect_filter_edit("CASE a WHEN 1 THEN 1 ELSE 0 END", "CASE a WHEN 1 THEN 1 ELSE 0 END",
                       "KKKK");
    const char *in_column = "SELECT CASE a WHEN 1 THEN b END AS id FROM t";
    expect_edit(in_column, in_column, "NNKK");
    expect_edit("SELECT id FROM \"t%\"", "SELECT id FROM \"t%\"", "NKKK");
    const struct definition *wildcard = trial.rules->definitions[DEFINITION_EVENT].items[0];
    cr_expect(definition_same(wildcard, wildcard, EVENTS_DRAFT));
    expect_edit("SELECT id FROM \"t%\" AS t", "SELECT id FROM \"t%\" AS t", "KKKK");
}

Test(equality, options_count_as_written)
{
    const struct config *plain = trial_load(&trial, "{config: {edition: 3}, streams: {}}")->config;
    const struct config *one = trial_load(&trial, "{config: {edition: 3, fixed_json_extract: true,"
                                                  " timestamps_iso8601: true}, streams: {}}")
                                   ->config;
    const struct config *other =
        trial_load(&trial, "{config: {timestamps_iso8601: True, storage_version: 3,"
                           " fixed_json_extract: true, edition: 3}, streams: {}}")
            ->config;
    cr_expect_null(config_option_difference(one, other).data);
    cr_expect_str_eq(config_option_difference(plain, one).data, "fixed_json_extract");
    cr_expect_str_eq(config_option_difference(one, plain).data, "fixed_json_extract");
}
