#include <criterion/criterion.h>

#include "core/base/buffer.h"
#include "core/base/map.h"
#include "core/base/vector.h"

Test(arena, keeps_earlier_allocations_apart_as_it_grows)
{
    struct arena arena = {0};
    char *pieces[64];
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = arena_alloc(&arena, 1 + i * i * 100);
        memset(pieces[i], (int)i, 1 + i * i * 100);
        cr_assert_eq((uintptr_t)pieces[i] % 8, 0);
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        cr_assert_eq(pieces[i][0], (char)i);
        cr_assert_eq(pieces[i][i * i * 100], (char)i);
    }
    arena_reset(&arena);
    cr_assert_eq(*arena_new(&arena, int64_t), 0);
    arena_free(&arena);
}

Test(buffer, formats_past_its_first_capacity)
{
    struct buffer out = {0};
    buffer_i64(&out, INT64_MIN);
    buffer_format(&out, "|%0100d|", 7);
    buffer_hex(&out, TEXT("\x00\xff"));
    struct text text = buffer_text(&out);
    cr_assert_eq(text.size, 20 + 102 + 4);
    cr_assert(text_starts_with(text, TEXT("-9223372036854775808|000")));
    cr_assert(text_ends_with(text, TEXT("07|00ff")));
    buffer_free(&out);
}

Test(vector, closes_the_gap_of_what_is_removed)
{
    VECTOR(int) numbers = {0};
    for (int i = 0; i < 10; i++) vector_push(&numbers, i);
    vector_remove(&numbers, 2, 7);
    cr_assert_eq(numbers.count, 3);
    cr_assert_arr_eq(numbers.items, ((int[]){0, 1, 9}), 3 * sizeof(int));
    vector_free(&numbers);
}

Test(map, walks_in_the_order_of_adding_through_removals_and_growth)
{
    struct arena keys = {0};
    struct map map = {0};
    for (int i = 0; i < 1000; i++) {
        map_add(&map, text_format(&keys, "k%d", i), NULL)->number = i;
        if (i % 3 == 2) cr_assert(map_remove(&map, text_format(&keys, "k%d", i - 1)));
    }
    cr_assert_eq(map.count, 667);
    cr_assert_null(map_find(&map, TEXT("k1")));
    cr_assert_eq(map_add(&map, TEXT("k999"), NULL)->number, 999);

    int64_t expected = 0;
    map_each (entry, &map) {
        cr_assert_eq(entry->number, expected);
        expected += expected % 3 == 0 ? 2 : 1;
    }
    cr_assert_eq(expected, 1001);
    map_free(&map);
    arena_free(&keys);
}
