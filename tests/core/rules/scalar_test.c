/* Corners of evaluation that the recorded queries leave out. Values are worked out by hand. */
#include "tests/support/trial.h"

static struct trial trial;
static void tear_down(void) { trial_close(&trial); }
TestSuite(scalar, .fini = tear_down);

#define FAILS NULL

static const char *data_of(int edition, const char *query, const char *row)
{
    trial_load(&trial, trial_config(&trial, edition, query));
    trial_add_json(&trial, "t", row);
    if (trial.puts.count == 0) return trial.failure ? "failed" : "no put";
    return text_copy(&trial.arena, trial.puts.items[0].put.data).data;
}

static void expect_values(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *query =
            text_format(&trial.arena, "SELECT id, %s AS v FROM t", cases[i][0]).data;
        const char *want =
            cases[i][1] ? text_format(&trial.arena, "{\"v\":%s}", cases[i][1]).data : "failed";
        const char *got = data_of(3, query, "{}");
        cr_expect_str_eq(got, want, "%s gave %s, not %s", cases[i][0], got, want);
    }
}

Test(scalar, integers_grow_past_64_bits_and_shrink_back)
{
    static const char *const cases[][2] = {
        {"4294967296 * 4294967296", "18446744073709551616"},
        {"4294967296 * 4294967296 / 4294967296 + 1", "4294967297"},
        {"-9223372036854775808 - 1", "-9223372036854775809"},
        {"-9223372036854775808 / -1", "9223372036854775808"},
        {"-100000000000000000001 / 2", "-50000000000000000000"},
        {"100000000000000000000 / 0", "null"},
        {"typeof(100000000000000000000)", "\"integer\""},
        {"100000000000000000000 > 99999999999999999999", "1"},
        {"-100000000000000000000 < -99999999999999999999", "1"},
        {"100000000000000000000 = 100000000000000000000.0", "1"},
        {"9007199254740993 > 9007199254740992.0", "1"},
        {"9223372036854775807 < 9223372036854775808.0", "1"},
        {"100000000000000000000.5::integer", "100000000000000000000"},
        {"'[18446744073709551616]' ->> 0", "18446744073709551616"},
        {"'-12x' + 0", "-12"},
        {"'1e2' + 0", "100.0"},
        {"1.5 / 0", "null"},
        {"NOT 100000000000000000000", "0"},
        {"'1e999'::real::text", "\"Infinity\""},
        {"'-1e999'::real", "-Infinity"},
    };
    expect_values(cases, COUNT_OF(cases));
}

Test(scalar, precedence)
{
    static const char *const cases[][2] = {
        {"1 + 2 * 3", "7"},          {"10 - 2 - 3", "5"},
        {"1 || 2 + 3", "15"},        {"NOT 1 = 2", "1"},
        {"1 OR 1 AND 0", "1"},       {"1 < 2 = 1", "1"},
        {"1 + 1 NOT IN '[2]'", "0"}, {"2 BETWEEN 1 AND 3 AND 0", "0"},
        {"NULL + 1 IS NULL", "1"},   {"'{\"a\":{\"b\":7}}' -> 'a' ->> 'b'::text", "\"7\""},
    };
    expect_values(cases, COUNT_OF(cases));
}

Test(scalar, text_is_javascripts)
{
    static const char *const cases[][2] = {
        {"upper('ﬁŉ')", "\"FIʼN\""},
        {"upper('ΐ')", "\"\xce\x99\xcc\x88\xcc\x81\""},
        {"lower('ΟΔΟΣ ΣΑ')", "\"οδος σα\""},
        {"lower('İ')", "\"i\xcc\x87\""},
        {"lower('@AZ[')", "\"@az[\""},
        {"substring('a🙂b', 2, 2)", "\"🙂\""},
        {"substring('a🙂b', 1, 2)", "\"a\\ud83d\""},
        {"substring('a🙂b', 3)", "\"\\ude42b\""},
        {"hex(substring('🙂', 1, 1))", "\"EFBFBD\""},
        {"substring('abc', -5, 1)", "\"a\""},
        {"substring('abc', 9)", "\"\""},
        {"substring('abc', 2, 100000000000000000000)", "\"bc\""},
        {"'🙂' < 'ﬁ'", "1"},
        {"instr('abc', '')", "1"},
        {"instr('abc', 'cd')", "0"},
        {"hex(substring('한글', 1, 1))", "\"ED959C\""},
        {"'it''s'", "\"it's\""},
        {"base64('a') || base64('ab')", "\"YQ==YWI=\""},
        {"hex(uuid_blob('550e8400-e29b-41d4-A716-446655440000'))",
         "\"550E8400E29B41D4A716446655440000\""},
        {"uuid_blob('550e8400')", FAILS},
        {"NOT '-3x'", "0"},
        {"NOT '0.5'", "1"},
    };
    expect_values(cases, COUNT_OF(cases));
}

Test(scalar, blobs)
{
    static const char *const cases[][2] = {
        {"'é'::blob::text", "\"é\""},
        {"'ab'::blob < 'b'::blob", FAILS},
        {"'z' < 'a'::blob", "1"},
        {"uuid_blob('41ff4242-4242-4242-8242-424242424242')::text", "\"A\xef\xbf\xbd"
                                                                    "BBBBBB\xef\xbf\xbd"
                                                                    "BBBBBBB\""},
    };
    expect_values(cases, COUNT_OF(cases));
}

Test(scalar, json)
{
    static const char *const cases[][2] = {
        {"' { \"b\" : [], \"2\": true, \"b\": [ ] } ' -> '$'", "\"{\\\"2\\\":true,\\\"b\\\":[]}\""},
        {"'[\"\\u00e9\\ud83d\\ude42\\n\\/\"]' ->> 0", "\"é🙂\\n/\""},
        {"'[1e2]' ->> 0", "100.0"},
        {"'[1]' ->> 1", "null"},
        {"'{\"a\":[[1,2]]}' ->> '$.a.0.1'", "2"},
        {"'[1,]' ->> 0", FAILS},
        {"'[01]' ->> 0", FAILS},
        {"'[\"\\u00zz\"]' ->> 0", FAILS},
        {"'[1] x' ->> 0", FAILS},
        {"'[\"a]' ->> 0", FAILS},
        {"'' ->> 0", FAILS},
        {"json_keys('[]')", FAILS},
        {"'{\"b\":1,\"b\":2}' -> 'b'", FAILS},
        {"2 NOT IN '[3,2.0]'", "0"},
        {"1 NOT IN '{}'", FAILS},
    };
    expect_values(cases, COUNT_OF(cases));
}

Test(scalar, dates)
{
    static const char *const cases[][2] = {
        {"unixepoch('1970-01-02')", "86400"},
        {"unixepoch('1970-01-01 02:00:00+01:30')", "1800"},
        {"unixepoch('1969-12-31T23:59:59.5Z')", "-1"},
        {"unixepoch('2000-03-01 00:00')", "951868800"},
        {"datetime('0000-01-01T00:00')", "\"0000-01-01 00:00:00\""},
        {"datetime('2/1/2024 1:05\u202fPM Z')", "\"2024-02-01 13:05:00\""},
        {"datetime('29\u2028Feb 2024')", "null"},
        {"datetime(2440588)", "\"1970-01-01 12:00:00\""},
        {"datetime(1.25, 'unixepoch', 'subsec')", "\"1970-01-01 00:00:01.250\""},
        {"datetime('2024-13-01')", "null"},
        {"datetime('2024-01-01 25:00')", "null"},
        {"datetime('2024-01-01', 'start of month')", "null"},
        {"datetime(100000000000000000000, 'unixepoch')", "null"},
    };
    expect_values(cases, COUNT_OF(cases));
}

Test(scalar, an_integer_that_grows_without_end_fails_the_row)
{
    struct text query = TEXT("SELECT a FROM t");
    for (int i = 0; i < 14; i++)
        query = text_format(&trial.arena, "SELECT a * a AS a FROM (%s) AS s", query.data);
    cr_expect_str_eq(data_of(3, query.data, "{'a':1}"), "{\"a\":1}");
    cr_expect_str_eq(data_of(3, query.data, "{'a':10}"), "failed");
}

Test(scalar, a_star_moves_index_names_to_the_front)
{
    cr_expect_str_eq(data_of(3, "SELECT * FROM t", "{'id':1,'10':2,'9':3,'4294967295':4}"),
                     "{\"9\":3,\"10\":2,\"id\":1,\"4294967295\":4}");
    cr_expect_str_eq(data_of(2, "SELECT * FROM t", "{'_a':1}"), "{}");
    cr_expect_eq(trial.puts.items[0].put.id.size, 0);
}

Test(scalar, a_wide_row_keeps_each_name_once)
{
    struct buffer row = {.arena = &trial.arena}, want = row;
    for (int i = 0; i < 100; i++) {
        buffer_format(&row, "%s'c%d':%d", i ? "," : "{", i, i);
        buffer_format(&want, "%s\"c%d\":%d", i ? "," : "{", i, i % 90 == 5 ? -1 : i);
    }
    buffer_byte(&row, '}');
    buffer_byte(&want, '}');
    cr_expect_str_eq(data_of(3, "SELECT *, -1 AS c95, -1 AS c5 FROM t", buffer_text(&row).data),
                     buffer_text(&want).data);
}

Test(scalar, a_bad_geometry_fails_and_another_shape_is_ours_to_refuse)
{
    const char *query = "SELECT st_y(p) AS y FROM t";
    cr_expect_str_eq(data_of(3, query, "{'p':'0101'}"), "failed");
    cr_expect_not(trial.evaluation.unsupported);
    cr_expect_str_eq(data_of(3, query, "{'p':'000000000300000000'}"), "failed");
    cr_expect(trial.evaluation.unsupported && strstr(trial.evaluation.failure, "Polygon"));
}

Test(scalar, the_sqlite_engine_is_refused_only_where_it_could_show)
{
    trial_load(&trial, "config: {edition: 3, unstable_sqlite_expression_engine: true}\n"
                       "streams: {s: {queries: [SELECT * FROM t WHERE a = 1 AND b IS NOT NULL,"
                       " SELECT * FROM u WHERE a != 1]}}");
    trial_add_json(&trial, "t", "{'a':1,'b':1}");
    cr_expect_not(trial.evaluation.unsupported);
    trial_add_json(&trial, "u", "{'a':2}");
    cr_expect(trial.evaluation.unsupported);
    cr_expect_eq(trial.puts.count, 1);
}
