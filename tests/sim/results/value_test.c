#include <criterion/criterion.h>

#include "sim/host/random.h"
#include "sim/results/row.h"
#include "sim/results/value.h"
#include "sim/scenario/scenario.h"

static struct arena arena;
static struct error error;

static void free_arena(void) { arena_free(&arena); }

TestSuite(value, .fini = free_arena);

static struct bson_item parsed(const char *word)
{
    struct bson_item value;
    cr_assert_eq(value_parse(text_of(word), &arena, &value, &error), STATUS_OK, "%s: %s", word,
                 error.message);
    return value;
}

Test(value, words_have_the_types_of_json)
{
    cr_expect(item_equal(parsed("5"), item_i64(5)));
    cr_expect(item_equal(parsed("-9223372036854775808"), item_i64(INT64_MIN)));
    cr_expect(item_equal(parsed("5.0"), item_real(5)));
    cr_expect(item_equal(parsed("1e3"), item_real(1000)));
    cr_expect(item_equal(parsed("null"), item_null()));
    cr_expect(item_equal(parsed("false"), item_bool(false)));
    cr_expect(item_equal(parsed("hex:00Ff"), item_binary(TEXT("\0\xff"))));
    cr_expect(item_equal(parsed("\"a\\u0000\\n\""), item_string(TEXT("a\0\n"))));
    cr_expect(item_equal(parsed("\"a*\"*3"), item_string(TEXT("a*a*a*"))));
    cr_expect(item_equal(parsed("\"x\"*0"), item_string(TEXT(""))));

    static const char *const strings[] = {"007", "1.",   ".5",  "+1",  "1e",
                                          "-",   "True", "64k", "a\"b"};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        cr_expect(item_equal(parsed(strings[i]), item_string(text_of(strings[i]))), "%s",
                  strings[i]);
}

Test(value, malformed_words_name_their_cause)
{
    static const char *const cases[][2] = {{"9223372036854775808", "64 bits"},
                                           {"1e999", "overflow"},
                                           {"hex:0", "pairs"},
                                           {"hex:zz", "pairs"},
                                           {"\"a\"b", "repetition"},
                                           {"\"a\"*-1", "repetition"},
                                           {"\"ab\"*9223372036854775807", "at most"},
                                           {"\"\\q\"", "escape"},
                                           {"\"", "JSON"},
                                           {"{\"a\":1,\"a\":2}", "duplicate"},
                                           {"{a:1}", "JSON"},
                                           {"\u201cApple\u201d", "curly"}};
    struct bson_item value;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(value_parse(text_of(cases[i][0]), &arena, &value, &error), STATUS_BAD_INPUT,
                     "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s: %s", cases[i][0], error.message);
    }
}

Test(value, nesting_is_bounded)
{
    char brackets[2 * (VALUE_MAX_DEPTH + 1)];
    memset(brackets, '[', VALUE_MAX_DEPTH + 1);
    memset(brackets + VALUE_MAX_DEPTH + 1, ']', VALUE_MAX_DEPTH + 1);
    struct text deep = {brackets, sizeof brackets};
    struct bson_item value;
    cr_expect_eq(value_parse(deep, &arena, &value, &error), STATUS_BAD_INPUT);
    cr_expect_eq(value_parse(text_slice(deep, 1, deep.size - 1), &arena, &value, &error),
                 STATUS_OK);
}

Test(value, a_column_holds_bools_as_integers_and_containers_as_json)
{
    cr_expect(item_equal(value_as_column(&arena, parsed("true")), item_i64(1)));
    cr_expect(
        item_equal(value_as_column(&arena, parsed("{ \"b\": [1, 2.0, null], \"a\": \"\u00e9\" }")),
                   item_string(TEXT("{\"b\":[1,2.0,null],\"a\":\"\u00e9\"}"))));
}

Test(value, keys_are_written_as_they_are_read)
{
    static const struct {
        const char *word;
        enum bson_item_type type;
    } keys[] = {{"a", ITEM_STRING},
                {"\"7\"", ITEM_STRING},
                {"\"\"", ITEM_STRING},
                {"\"oid:x\"", ITEM_STRING},
                {"7", ITEM_INT64},
                {"int32:-2147483648", ITEM_INT32},
                {"oid:65f1c0ffee0123456789abcd", ITEM_OID},
                {"uuid:bfb2ef82-4bbf-57c6-91e9-e35da9c937f1", ITEM_BINARY}};
    struct bson_item key;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct buffer out = {.arena = &arena};
        cr_assert_eq(key_parse(text_of(keys[i].word), &arena, &key, &error), STATUS_OK);
        cr_expect_eq(key.type, keys[i].type, "%s", keys[i].word);
        key_write(&out, key);
        cr_expect_str_eq(buffer_text(&out).data, keys[i].word);
    }
    static const char *const wrong[] = {
        "1.5",    "null",   "int32:2147483648",
        "oid:ff", "hex:00", "uuid:bfb2ef824-bbf-57c6-91e9-e35da9c937f1"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        cr_expect_eq(key_parse(text_of(wrong[i]), &arena, &key, &error), STATUS_BAD_INPUT, "%s",
                     wrong[i]);
}

Test(value, any_string_survives_a_scenario_line)
{
    static const char *const pieces[] = {
        "a",    "1",    "-",  ".",      "e",      " ",      "\"",         "\\",
        "#",    "=",    "$i", "<<",     "{",      "]",      "\n",         "\x1b",
        "null", "hex:", "*",  "\u00a0", "\u2028", "\u201c", "\U0001F642", "xxxxxxxx"};
    struct random random = {1};
    for (int round = 0; round < 5000; round++) {
        struct buffer string = {.arena = &arena};
        struct buffer line = {.arena = &arena};
        for (uint64_t left = random_below(&random, 4); left > 0; left--)
            buffer_string(&string, random_pick(&random, pieces));
        buffer_string(&line, "put ");
        value_write(&line, item_string(buffer_text(&string)));

        struct scenario scenario;
        struct bson_item value;
        cr_assert_eq(scenario_parse("-", buffer_text(&line), &arena, &scenario, &error), STATUS_OK,
                     "%s", line.data);
        struct words words = scenario.statements.items[0].words;
        cr_assert(words.count == 1 && !words.items[0].name.data, "%s", line.data);
        cr_assert_eq(key_parse(words.items[0].value, &arena, &value, &error), STATUS_OK, "%s",
                     line.data);
        cr_assert(item_equal(value, item_string(buffer_text(&string))), "%s", line.data);
        arena_reset(&arena);
    }
}

Test(value, a_row_as_text_and_as_json)
{
    static const char *const names[] = {"op", "id", "data", "note", "ops", "target"};
    const struct bson_item values[] = {item_i64(3),
                                       item_string(TEXT("7")),
                                       item_string(TEXT("{\"a\": 1}")),
                                       item_string(TEXT("{\x1b\xff}")),
                                       parsed("[1, 2]"),
                                       item_null()};
    struct row row = {names, values, COUNT_OF(names)};
    struct buffer out = {.arena = &arena};
    row_write_text(&out, row);
    cr_expect_str_eq(
        buffer_text(&out).data,
        "op=3 id=\"7\" data={\"a\": 1} note=\"{\\u001b\\ufffd}\" ops=[1,2] target=null");
    out.size = 0;
    row_write_json(&out, row);
    cr_expect_str_eq(buffer_text(&out).data,
                     "{\"op\":3,\"id\":\"7\",\"data\":\"{\\\"a\\\": 1}\","
                     "\"note\":\"{\\u001b\\ufffd}\",\"ops\":[1,2],\"target\":null}");
}

Test(value, an_object_is_left_bare_only_if_it_reads_back)
{
    static const struct {
        const char *json;
        bool is_bare;
    } cases[] = {{"{}", true},
                 {"{\"a\":\"}\",\"b\":-1.5,\"c\":null}", true},
                 {"{\"a\":\"\\\"\",\"b\":[true]}", true},
                 {"{\"a\":9223372036854775807}", true},
                 {"{\"a\":9223372036854775808}", false},
                 {"{\"a\":1e999}", false},
                 {"{\"a\":01}", false},
                 {"{\"a\":1,\"a\":2}", false},
                 {"{\"a\":1,}", false},
                 {"{\"a\":1}}", false},
                 {"{\"a\":}", false},
                 {"{\"a\"}", false},
                 {"{\"a\":\"}", false},
                 {"{\"a\":\"\x7f\"}", false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {.arena = &arena};
        row_write_value(&out, item_string(text_of(cases[i].json)));
        cr_expect_eq(out.data[0] == '{', cases[i].is_bare, "%s", cases[i].json);
    }
}
