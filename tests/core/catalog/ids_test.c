#include <criterion/criterion.h>

#include "core/catalog/ids.h"

static int64_t read_lsn(const char *stored) { return lsn_of(item_string(text_of(stored))); }

Test(ids, a_lsn_is_stored_as_an_lsn)
{
    char room[LSN_TEXT_BYTES];
    cr_expect(text_is(lsn_item(0, room).bytes, "00000000/00000000"));
    cr_expect(text_is(lsn_item(0x1b0000002a, room).bytes, "0000001B/0000002A"));
    cr_expect_eq(lsn_item(NO_LSN, room).type, ITEM_NULL);

    cr_expect_eq(read_lsn("0000001B/0000002A"), 0x1b0000002a);
    cr_expect_eq(read_lsn("7FFFFFFF/FFFFFFFF"), INT64_MAX);
    cr_expect_eq(lsn_of(item_null()), NO_LSN);
}

Test(ids, another_sources_lsn_reads_as_the_start)
{
    cr_expect_eq(read_lsn(""), 0);
    cr_expect_eq(read_lsn("5/0"), 0);
    cr_expect_eq(read_lsn("00000000|00000080"), 0);
    cr_expect_eq(read_lsn("FFFFFFFF/FFFFFFFF"), 0);
}

Test(ids, counting_up_carries)
{
    struct oid next = oid_after(oid_numbered(0xaa, 0xffff));
    cr_expect_arr_eq(next.bytes, "\xaa\0\0\0\0\0\0\0\0\x01\0\0", OID_BYTES);
}

Test(ids, sets_are_ascending_and_distinct)
{
    struct arena arena = {0};
    struct id_set a = id_set_of((int64_t[]){16, 9, 10, 9}, 4);
    struct id_set b = id_set_of((int64_t[]){10, 1}, 2);

    struct id_set either = id_set_union(&arena, &a, &b);
    cr_assert_eq(either.count, 4);
    cr_expect_arr_eq(either.items, ((int64_t[]){1, 9, 10, 16}), 4 * sizeof(int64_t));
    struct id_set rest = id_set_minus(&arena, &a, &b);
    cr_assert_eq(rest.count, 2);
    cr_expect_arr_eq(rest.items, ((int64_t[]){9, 16}), 2 * sizeof(int64_t));
    struct id_set both = id_set_both(&arena, &a, &b);
    cr_assert_eq(both.count, 1);
    cr_expect_eq(both.items[0], 10);
    arena_free(&arena);
}
