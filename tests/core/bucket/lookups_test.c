#include "core/bucket/lookups.h"

#include "tests/support/fixture.h"

static struct fixture f;
static struct collection lookups;

static void open_index(void)
{
    fixture_open(&f);
    lookups = lookup_collection(1, 1);
    assert_ok(&f, store_create(&f.context, &lookups));
}

static void close_index(void) { fixture_close(&f); }

TestSuite(lookups, .init = open_index, .fini = close_index);

static struct text lookup_of(const char *user)
{
    return document_from_json(&f.arena, "{'l': ['%s']}", user);
}

/* Source row `key` puts `user` in `team`, or in none if that is null. */
static void add(int64_t op_id, const char *key, const char *user, const char *team)
{
    struct parameter_entry entry = {
        .op_id = op_id, .source_key = item_string(text_of(key)), .lookup = lookup_of(user)};
    if (team) entry.parameters = document_from_json(&f.arena, "{'0': {'team': '%s'}}", team);
    struct transaction transaction = transaction_new(&f.arena);
    lookups_add(&transaction, &lookups, &entry, &f.arena);
    assert_ok(&f, store_apply(&f.context, &transaction));
}

static const char *teams(const char *user, int64_t checkpoint)
{
    struct documents found;
    assert_ok(&f,
              lookups_find(&f.context, &lookups, lookup_of(user), checkpoint, &f.arena, &found));
    struct buffer out = {.arena = &f.arena};
    for (size_t i = 0; i < found.count; i++) {
        if (i) buffer_byte(&out, ' ');
        buffer_append(&out, doc_get(found.items[i], "team").bytes);
    }
    return buffer_text(&out).data;
}

static bool changed(const char *user, int64_t after, int64_t until)
{
    struct map watched = {.arena = &f.arena};
    map_add(&watched, lookup_of(user), NULL);
    bool answer;
    assert_ok(&f, lookups_changed(&f.context, &lookups, &watched, after, until, &answer));
    return answer;
}

static struct documents stored(void)
{
    struct documents found;
    assert_ok(&f, store_scan(&f.context, &(struct scan){.collection = lookups}, &f.arena, &found));
    return found;
}

/* Visits the entries from `first` to `last`, and gives the op ids of those that are left. */
static const char *compact(int64_t first, int64_t last)
{
    struct key_range range = {.low = key_of(item_i64(first)), .high = key_of(item_i64(last))};
    struct scan scan = {.collection = lookups, .ranges = &range, .range_count = 1};
    struct documents entries;
    struct transaction deletions = transaction_new(&f.arena);
    assert_ok(&f, store_scan(&f.context, &scan, &f.arena, &entries));
    assert_ok(&f, lookups_find_obsolete(&f.context, &lookups, &entries, &f.arena, &deletions));
    assert_ok(&f, store_apply(&f.context, &deletions));

    struct documents left = stored();
    struct buffer ids = {.arena = &f.arena};
    for (size_t i = 0; i < left.count; i++) buffer_i64(&ids, doc_integer(left.items[i], "_id"));
    return buffer_text(&ids).data;
}

static void add_history(void)
{
    add(1, "m1", "ana", "red");
    add(2, "m2", "ana", "blue");
    add(3, "m1", "ana", "green");
    add(4, "m2", "ben", "blue");
    add(5, "m2", "ana", NULL);
    add(6, "m1", "ana", "gold");
}

Test(lookups, an_entry_has_the_services_fields)
{
    add(151, "m0", "ana", "red");
    struct text expected = document_from_json(
        &f.arena, "{'_id': {'$numberLong': '151'},"
                  " 'key': {'t': {'$oid': '000000000000000000000000'}, 'k': 'm0'},"
                  " 'lookup': {'$binary': {'base64': 'GAAAAARsABAAAAACMAAEAAAAYW5hAAAA',"
                  "                        'subType': '00'}},"
                  " 'bucket_parameters': [{'team': 'red'}]}");
    cr_expect_str_eq(document_to_json(&f.arena, stored().items[0]),
                     document_to_json(&f.arena, expected));
}

Test(lookups, each_row_answers_with_its_newest_entry_at_the_checkpoint)
{
    add_history();
    cr_expect_str_eq(teams("ana", 0), "");
    cr_expect_str_eq(teams("ana", 2), "red blue");
    cr_expect_str_eq(teams("ana", 4), "green blue");
    cr_expect_str_eq(teams("ana", 5), "green");
    cr_expect_str_eq(teams("ana", 9), "gold");
    cr_expect_str_eq(teams("ben", 9), "blue");
    cr_expect_str_eq(teams("cy", 9), "");
}

Test(lookups, a_range_of_changes_has_its_end_but_not_its_start)
{
    add_history();
    cr_expect(changed("ben", 3, 4));
    cr_expect_not(changed("ben", 4, 6));
    cr_expect_not(changed("ben", 0, 3));
    cr_expect_not(changed("ben", 4, 4));
}

Test(lookups, a_change_is_found_behind_a_full_batch_of_others)
{
    struct parameter_entry entry = {.source_key = item_i64(1), .lookup = lookup_of("ana")};
    struct transaction transaction = transaction_new(&f.arena);
    for (entry.op_id = 1; entry.op_id <= 1000; entry.op_id++)
        lookups_add(&transaction, &lookups, &entry, &f.arena);
    assert_ok(&f, store_apply(&f.context, &transaction));
    add(1001, "m2", "ben", "blue");
    cr_expect(changed("ben", 0, 1001));
    cr_expect_not(changed("cy", 0, 1001));
}

Test(lookups, compaction_keeps_every_answer_from_the_horizon_on)
{
    add_history();
    cr_expect_str_eq(compact(1, 2), "123456");
    cr_expect_str_eq(compact(3, 5), "346");
    cr_expect_str_eq(teams("ana", 5), "green");
    cr_expect_str_eq(teams("ana", 6), "gold");
    cr_expect_str_eq(teams("ben", 5), "blue");
}

Test(lookups, compaction_deletes_a_removal_with_its_history_but_no_later_entry)
{
    add(1, "m1", "ana", "red");
    add(2, "m1", "ana", NULL);
    add(3, "m1", "ana", "blue");
    cr_expect_str_eq(compact(2, 2), "3");
}

Test(lookups, a_change_is_found_behind_many_of_other_users)
{
    for (int op = 1; op <= 300; op++) add(op, "m", op <= 50 || op == 250 ? "ann" : "bob", "red");
    add(301, "n", "cy", "red");
    cr_expect(changed("ann", 50, 250));
    cr_expect_not(changed("ann", 50, 249));
    cr_expect_not(changed("ann", 250, 301));
    cr_expect(changed("cy", 0, 301));
    cr_expect_not(changed("cy", 0, 300));
}

/* Row b changes at ops 2 to 201, between rows with one entry each, so pages end inside it. */
Test(lookups, a_long_history_gives_the_entry_at_each_checkpoint)
{
    add(1, "c", "u", "last");
    for (int op = 2; op <= 201; op++) add(op, "b", "u", text_format(&f.arena, "t%d", op).data);
    add(202, "a", "u", "first");
    add(203, "d", "v", "other");
    cr_expect_str_eq(teams("u", 1), "last");
    for (int op = 2; op <= 201; op++)
        cr_expect_str_eq(teams("u", op), text_format(&f.arena, "t%d last", op).data);
    cr_expect_str_eq(teams("u", 203), "first t201 last");
}

Test(lookups, many_rows_are_each_found_once)
{
    struct buffer expected = {.arena = &f.arena};
    for (int row = 100; row < 300; row++) {
        const char *name = text_format(&f.arena, "%d", row).data;
        add(row, name, "u", "old");
        add(row + 200, name, "u", name);
        add(row + 400, name, "u", "new");
        if (expected.size) buffer_byte(&expected, ' ');
        buffer_append(&expected, text_of(name));
    }
    cr_expect_str_eq(teams("u", 499), buffer_text(&expected).data);
}
