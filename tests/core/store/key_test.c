#include "tests/support/fixture.h"
#include "tests/support/sorted_values.h"

static int sign(int number) { return (number > 0) - (number < 0); }

static struct bson_item value(struct arena *arena, const char *json)
{
    return doc_get(document_from_json(arena, "{'v': %s}", json), "v");
}

Test(key, values_sort_as_in_mongodb_and_none_begins_another)
{
    struct arena arena = {0};
    struct bson_item values[SORTED_VALUE_COUNT];
    struct text encoded[SORTED_VALUE_COUNT];
    for (int i = 0; i < SORTED_VALUE_COUNT; i++) {
        struct buffer out = {.arena = &arena};
        values[i] = value(&arena, sorted_values[i]);
        key_encode_part(&out, values[i]);
        encoded[i] = buffer_text(&out);
    }
    for (int i = 0; i < SORTED_VALUE_COUNT; i++)
        for (int j = 0; j < SORTED_VALUE_COUNT; j++)
            if (sign(key_compare_parts(values[i], values[j])) != sign(i - j) ||
                sign(text_compare(encoded[i], encoded[j])) != sign(i - j) ||
                text_starts_with(encoded[i], encoded[j]) != (i == j))
                cr_assert_fail("%s against %s", sorted_values[i], sorted_values[j]);
    arena_free(&arena);
}

Test(key, a_number_is_the_same_key_in_any_type)
{
    cr_expect_eq(key_compare_parts(item_i32(1), item_real(1.0)), 0);
    cr_expect_eq(key_compare_parts(item_i64(0), item_real(-0.0)), 0);
    cr_expect_eq(key_compare_parts(item_i64(INT64_MIN), item_real(-0x1p63)), 0);
    cr_expect_eq(key_compare_parts(item_i64(INT64_C(1) << 60), item_real(0x1p60)), 0);
    cr_expect_eq(key_compare_parts((struct bson_item){.type = ITEM_MISSING}, item_null()), 0);
}

Test(key, a_type_that_only_dumps_hold_still_tells_keys_apart)
{
    struct arena arena = {0};
    struct bson_item one = value(&arena, "{'$timestamp': {'t': 1, 'i': 1}}");
    struct bson_item two = value(&arena, "{'$timestamp': {'t': 1, 'i': 2}}");
    cr_expect_eq(key_compare_parts(one, one), 0);
    cr_expect_neq(key_compare_parts(one, two), 0);
    arena_free(&arena);
}

Test(key, min_key_and_max_key_lie_beyond_all_values)
{
    cr_expect_lt(key_compare_parts((struct bson_item){.type = ITEM_MIN_KEY}, item_null()), 0);
    cr_expect_gt(key_compare_parts((struct bson_item){.type = ITEM_MAX_KEY}, item_date(INT64_MAX)),
                 0);
}
