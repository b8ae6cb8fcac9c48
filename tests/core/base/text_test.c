#include <criterion/criterion.h>

#include "core/base/byte_range.h"
#include "core/base/json.h"
#include "core/base/knobs.h"
#include "core/base/utf8.h"

Test(text, reads_integers_up_to_the_64_bit_limits)
{
    int64_t number;
    cr_assert(text_to_i64(TEXT("-9223372036854775808"), &number) && number == INT64_MIN);
    cr_assert(text_to_i64(TEXT("9223372036854775807"), &number) && number == INT64_MAX);
    cr_assert_not(text_to_i64(TEXT("9223372036854775808"), &number));
    cr_assert_not(text_to_i64(TEXT("-"), &number));
    cr_assert_not(text_to_i64(TEXT("1x"), &number));
}

Test(text, a_skip_stops_at_any_byte_outside_its_range_wherever_that_lies)
{
    char bytes[40];
    for (size_t size = 1; size <= sizeof bytes; size++) {
        struct text text = {bytes, size};
        for (size_t place = 0; place < size; place++) {
            for (int byte = 0; byte < 256; byte++) {
                memset(bytes, 'a', sizeof bytes);
                bytes[place] = (char)byte;
                bool stops = byte < '%' || byte > '~' || byte == '=' || byte == '\\';
                if (skip_range(text, 0, '%', '~', "=\\") != (stops ? place : size) ||
                    skip_range(text, place + 1, '%', '~', "=\\") != size)
                    cr_assert_fail("%d at %zu of %zu", byte, place, size);
            }
        }
    }
}

Test(utf8, counts_a_character_beyond_the_basic_plane_twice)
{
    cr_assert_eq(utf16_length(TEXT("plain ascii text")), 16);
    cr_assert_eq(utf16_length(TEXT("Zoë 日本 🙂")), 9);
}

Test(utf8, finds_the_first_malformed_byte)
{
    cr_assert_eq(utf8_valid_prefix(TEXT("é🙂")), 6);
    cr_assert_eq(utf8_valid_prefix(TEXT("123456789\xc0\xaf")), 9, "overlong");
    cr_assert_eq(utf8_valid_prefix(TEXT("a\xed\xa0\x80")), 1, "a surrogate");
    cr_assert_eq(utf8_valid_prefix(TEXT("ab\xe6\x97")), 2, "cut short");
}

Test(json, prints_reals_as_javascript_does)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {{0, "0.0"},         {5, "5.0"},         {-2.25, "-2.25"},
                 {0.1, "0.1"},       {1e21, "1e+21"},    {1e20, "100000000000000000000.0"},
                 {1e-6, "0.000001"}, {1.5e-7, "1.5e-7"}, {0.1 + 0.2, "0.30000000000000004"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        json_fraction(&out, cases[i].number);
        cr_expect_str_eq(buffer_text(&out).data, cases[i].text);
        buffer_free(&out);
    }
}

Test(json, escapes_only_quotes_backslashes_and_control_characters)
{
    struct buffer out = {0};
    json_quote(&out, TEXT("a long plain run é/\x7f\"\\\n\x1f\0"));
    cr_assert_str_eq(buffer_text(&out).data,
                     "\"a long plain run é/\x7f\\\"\\\\\\n\\u001f\\u0000\"");
    buffer_free(&out);
}

static int64_t parsed(const char *name, const char *value)
{
    struct setting setting;
    struct error error;
    enum status status = setting_parse(text_of(name), text_of(value), &setting, &error);
    return status == STATUS_OK ? setting.value : -1;
}

Test(knobs, take_sizes_durations_and_choices)
{
    cr_expect_eq(parsed("chunk_bytes", "64k"), 65536);
    cr_expect_eq(parsed("chunk_bytes", "1.5M"), 1572864);
    cr_expect_eq(parsed("lease", "500"), 500);
    cr_expect_eq(parsed("lease", "7d"), 604800000);
    cr_expect_eq(parsed("keepalive_ms", "off"), 0);
    cr_expect_eq(parsed("event_equality", "later"), EVENT_EQUALITY_LATER);
}

Test(knobs, refuse_the_wrong_unit_and_what_is_out_of_range)
{
    cr_expect_eq(parsed("chunk_bytes", "5m"), -1);
    cr_expect_eq(parsed("chunk_bytes", "0"), -1);
    cr_expect_eq(parsed("chunk_bytes", "1.5"), -1);
    cr_expect_eq(parsed("lease", "99999999999999999d"), -1);
    cr_expect_eq(parsed("event_equality", "soon"), -1);
}

Test(knobs, take_costs_to_the_microsecond)
{
    cr_expect_eq(parsed("read_ms", "2"), 2000);
    cr_expect_eq(parsed("read_ms", "0.05"), 50);
    cr_expect_eq(parsed("read_ms", "0.001ms"), 1);
    cr_expect_eq(parsed("read_ms", "50us"), 50);
    cr_expect_eq(parsed("flush_ms", "1.5s"), 1500000);
    cr_expect_eq(parsed("flush_ms", "0.999999990d"), 86399999136);
    cr_expect_eq(parsed("flush_ms", "off"), 0);
    cr_expect_eq(parsed("flush_row_ms", "0.0004"), -1);
    cr_expect_eq(parsed("read_ms", "0"), -1);
    cr_expect_eq(parsed("restart_ms", "0.5"), -1);
}

Test(knobs, suggest_the_nearest_name)
{
    const struct knob *knob;
    struct error error;
    cr_assert_eq(knob_find(TEXT("chunkbytes"), &knob, &error), STATUS_BAD_INPUT);
    cr_assert_str_eq(error.message, "unknown knob 'chunkbytes'; did you mean 'chunk_bytes'?");
}

Test(error, a_long_message_is_cut_between_characters)
{
    struct error error;
    error_set(&error, STATUS_BAD_INPUT, "%*sé", (int)sizeof error.message - 2, "");
    cr_expect_eq(strlen(error.message), sizeof error.message - 2);
}
