#include <criterion/criterion.h>

#include "sim/world/source_db.h"

#define EMPTY_ROW TEXT("\x05\0\0\0\0")

static const int64_t now_ms = 7;
static struct source_db source;
static struct error error;

static void set_up(void) { source_db_init(&source, &now_ms); }
static void tear_down(void) { source_db_free(&source); }

TestSuite(source_db, .init = set_up, .fini = tear_down);

static enum status put(struct bson_item key)
{
    return source_db_put(&source, TEXT("t"), key, EMPTY_ROW, &error);
}

Test(source_db, a_put_is_an_update_only_while_the_row_exists)
{
    put(item_i64(1));
    put(item_i64(1));
    source_db_truncate(&source, TEXT("t"));
    put(item_i64(1));
    cr_assert_eq(source_db_entry(&source, 1).kind, ENTRY_INSERT);
    cr_assert_eq(source_db_entry(&source, 2).kind, ENTRY_UPDATE);
    cr_assert_eq(source_db_entry(&source, 4).kind, ENTRY_INSERT);
}

Test(source_db, knows_every_key_whatever_the_order_in_which_they_came)
{
    static const int64_t keys[] = {8, 9, 10, 9, 3, 11, 11, 12, 3, 10, 12};
    static const char kinds[] = "IIIUIIUIUUU";
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        put(item_i64(keys[i]));
        cr_expect_eq(source_db_entry(&source, (int64_t)i + 1).kind,
                     kinds[i] == 'I' ? ENTRY_INSERT : ENTRY_UPDATE, "put %zu", i);
    }
    put(item_i64(13));
    cr_expect(source_db_has_had(&source, TEXT("t"), TEXT("13")));
    put(item_i64(14));
    cr_expect_not_null(source_db_row(&source, TEXT("t"), item_i64(14)).data);
}

Test(source_db, only_the_last_change_ends_a_transaction)
{
    source_db_begin(&source);
    put(item_i64(1));
    source_db_begin(&source);
    put(item_i64(2));
    source_db_end(&source);
    put(item_i64(3));
    source_db_end(&source);
    cr_assert_not(source_db_entry(&source, 1).ends_transaction);
    cr_assert_not(source_db_entry(&source, 2).ends_transaction);
    cr_assert(source_db_entry(&source, 3).ends_transaction);
}

Test(source_db, refuses_keys_that_differ_in_type_alone)
{
    cr_assert_eq(put(item_i64(1)), STATUS_OK);
    cr_assert_eq(put(item_i32(1)), STATUS_BAD_INPUT);
    cr_assert_eq(put(item_string(TEXT("1"))), STATUS_BAD_INPUT);
    cr_assert_eq(source_db_head(&source), 1);
}

Test(source_db, reads_present_rows_in_key_order_with_numbers_first)
{
    put(item_string(TEXT("a")));
    put(item_i64(10));
    put(item_i32(9));
    put(item_i64(11));
    source_db_delete(&source, TEXT("t"), item_i64(11), &error);

    struct arena arena = {0};
    source_row_list rows = {.arena = &arena};
    cr_assert_eq(
        source.port.methods->read_rows(&source.port, TEXT("t"), item_i32(9), 5, &rows, &error),
        STATUS_OK);
    cr_assert_eq(rows.count, 2);
    cr_assert_eq(rows.items[0].key.integer, 10);
    cr_assert(text_is(rows.items[1].key.bytes, "a"));
    arena_free(&arena);
}
