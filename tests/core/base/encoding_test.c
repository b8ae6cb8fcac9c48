#include <criterion/criterion.h>

#include "core/base/encoding.h"
#include "core/base/hex.h"

static void expect_decoded(struct text bytes, const char *expected, size_t used)
{
    struct buffer out = {0};
    cr_expect_eq(utf16_decode(&out, bytes, ENCODING_UTF16_BE, TEXT("?")), used);
    cr_expect_str_eq(buffer_text(&out).data, expected);
    buffer_free(&out);
}

Test(encoding, a_lone_half_is_replaced_and_a_cut_character_is_left)
{
    expect_decoded(TEXT("\0x\xd8\x3d\xde\x42"), "x🙂", 6);
    expect_decoded(TEXT("\xd8\x3d\0x\xde\x42"), "?x?", 6);
    expect_decoded(TEXT("\0x\xd8\x3d\xde"), "x", 2);
    expect_decoded(TEXT("\0x\0"), "x", 2);
}

Test(encoding, utf16_is_written_and_recognised)
{
    struct buffer out = {0};
    utf16_encode(&out, TEXT("xy🙂"), ENCODING_UTF16_LE);
    cr_expect(text_equal(buffer_text(&out), TEXT("x\0y\0\x3d\xd8\x42\xde")));
    cr_expect_eq(encoding_detect(buffer_text(&out)), ENCODING_UTF16_LE);
    cr_expect_eq(encoding_detect(TEXT("\xfe\xff")), ENCODING_UTF16_BE);
    cr_expect_eq(encoding_detect(TEXT("plain")), ENCODING_UTF8);
    buffer_free(&out);
}

Test(encoding, a_uuid_is_read_in_either_case_and_written_in_lower)
{
    uint8_t uuid[UUID_BYTES];
    char text[UUID_TEXT_BYTES + 1] = "";
    cr_assert(uuid_parse(TEXT("00112233-4455-6677-8899-AaBbCcDdEeFf"), uuid));
    cr_expect_eq(uuid[4], 0x44);
    uuid_write(text, uuid);
    cr_expect_str_eq(text, "00112233-4455-6677-8899-aabbccddeeff");
    cr_expect_not(uuid_parse(TEXT("0011223-34455-6677-8899-aabbccddeeff"), uuid));
    cr_expect_not(uuid_parse(TEXT("00112233445566778899aabbccddeeff"), uuid));
}
