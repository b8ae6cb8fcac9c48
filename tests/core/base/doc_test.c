#include <criterion/criterion.h>

#include "core/base/doc.h"

/* {"a": {"s": "hi"}, "n": [int32 -2]}, encoded by hand. */
#define SAMPLE                                                                                     \
    "\x26\0\0\0"                                                                                   \
    "\x03"                                                                                         \
    "a\0"                                                                                          \
    "\x0f\0\0\0"                                                                                   \
    "\x02s\0\x03\0\0\0hi\0"                                                                        \
    "\0"                                                                                           \
    "\x04n\0"                                                                                      \
    "\x0c\0\0\0"                                                                                   \
    "\x10"                                                                                         \
    "0\0\xfe\xff\xff\xff"                                                                          \
    "\0"                                                                                           \
    "\0"

Test(doc, writes_what_the_bson_specification_says)
{
    struct buffer out = {0};
    size_t whole = doc_begin(&out);
    size_t inner = doc_begin_field(&out, "a", ITEM_DOCUMENT);
    doc_put(&out, "s", item_string(TEXT("hi")));
    doc_end(&out, inner);
    inner = doc_begin_field(&out, "n", ITEM_ARRAY);
    doc_put_element(&out, 0, item_i32(-2));
    doc_end(&out, inner);
    cr_assert(text_equal(doc_end(&out, whole), TEXT(SAMPLE)));
    buffer_free(&out);
}

Test(doc, follows_a_path)
{
    cr_assert(text_is(doc_get(TEXT(SAMPLE), "a.s").bytes, "hi"));
    cr_assert_eq(doc_integer(TEXT(SAMPLE), "n.0"), -2);
    cr_assert_eq(doc_get(TEXT(SAMPLE), "a.s.t").type, ITEM_MISSING);
}

Test(doc, check_refuses_every_truncation_and_bad_utf8)
{
    struct error error;
    size_t offset;
    cr_assert_eq(doc_check(TEXT(SAMPLE), &offset, &error), STATUS_OK);
    for (size_t size = 0; size < TEXT(SAMPLE).size; size++)
        cr_assert_eq(doc_check((struct text){SAMPLE, size}, &offset, &error), STATUS_BAD_INPUT);

    char bytes[] = SAMPLE;
    bytes[19] = '\xff';
    cr_assert_eq(doc_check((struct text){bytes, sizeof bytes - 1}, &offset, &error),
                 STATUS_BAD_INPUT);
    cr_assert_eq(offset, 19);
    cr_assert_str_eq(error.message, "text is not UTF-8");
}

Test(doc, check_takes_a_name_beyond_ascii_only_if_it_is_utf8)
{
    struct error error;
    size_t offset;
    cr_expect_eq(doc_check(TEXT("\x0a\0\0\0\x08\xc3\xa9\0\x01\0"), &offset, &error), STATUS_OK);
    cr_assert_eq(doc_check(TEXT("\x0a\0\0\0\x08n\xa9\0\x01\0"), &offset, &error), STATUS_BAD_INPUT);
    cr_expect_eq(offset, 6);
    cr_expect_str_eq(error.message, "text is not UTF-8");
}

Test(doc, check_refuses_deep_nesting)
{
    struct buffer out = {0};
    size_t starts[DOC_MAX_DEPTH + 1] = {doc_begin(&out)};
    for (size_t i = 1; i < COUNT_OF(starts); i++)
        starts[i] = doc_begin_field(&out, "d", ITEM_DOCUMENT);
    for (size_t i = COUNT_OF(starts); i-- > 0;) doc_end(&out, starts[i]);
    struct error error;
    size_t offset;
    cr_assert_eq(doc_check(buffer_text(&out), &offset, &error), STATUS_BAD_INPUT);
    cr_assert_str_eq(error.message, "documents nest more than 100 deep");
    buffer_free(&out);
}

Test(doc, types_that_only_dumps_hold_are_stepped_over)
{
    /* A regular expression, code, a symbol, a decimal, a MinKey, and then z: true. */
    struct text rare = TEXT("\x39\0\0\0"
                            "\x0br\0x+\0i\0"
                            "\x0dj\0\x02\0\0\0x\0"
                            "\x0es\0\x02\0\0\0y\0"
                            "\x13n\0"
                            "0123456789abcdef"
                            "\xffm\0"
                            "\x08z\0\x01"
                            "\0");
    struct error error;
    size_t offset;
    cr_assert_eq(doc_check(rare, &offset, &error), STATUS_OK, "%s", error.message);
    cr_expect_eq(doc_count(rare), 6);
    cr_expect_eq(doc_integer(rare, "z"), 1);
}

Test(doc, a_reader_takes_fields_in_any_order_and_misses_those_that_are_not_there)
{
    static const char *const names[] = {"op", "o", "ops", "none"};
    struct buffer out = {0};
    size_t start = doc_begin(&out);
    doc_put(&out, "op", item_i64(1));
    doc_put(&out, "other", item_string(TEXT("o")));
    doc_put(&out, "o", item_i32(2));
    doc_put(&out, "ops", item_real(3));
    struct text doc = doc_end(&out, start);

    for (size_t order = 0; order < 4 * 4 * 4 * 4; order++) {
        struct doc_reader fields = doc_reader(doc);
        bool taken[4] = {false};
        for (size_t turn = 0; turn < 4; turn++) {
            size_t which = order >> 2 * turn & 3;
            if (taken[which]) continue;
            taken[which] = true;
            cr_assert_eq(doc_take_integer(&fields, names[which]), (int64_t)(which + 1) % 4,
                         "%s in order %zu", names[which], order);
        }
    }
    struct doc_reader nothing = doc_reader((struct text){0});
    cr_expect_eq(doc_take(&nothing, "o").type, ITEM_MISSING);
    buffer_free(&out);
}
