#include "backends/wrappers/counting.h"
#include "backends/wrappers/failing.h"
#include "backends/wrappers/watched.h"
#include "tests/backends/conformance.h"

TestSuite(wrappers, .init = open_fixture, .fini = close_fixture);

static void note_applied(void *log, const struct transaction *transaction)
{
    buffer_format(log, "%d ", (int)doc_integer(transaction->writes.items[0].document, "_id"));
}

static void note_created(void *log, const struct collection *collection)
{
    buffer_string(log, collection_equal(collection, &RECORDS) ? "created " : "? ");
}

static void note_dropped(void *log, const struct collection *collection)
{
    buffer_string(log, collection_equal(collection, &RECORDS) ? "dropped " : "? ");
}

static enum status insert_record(int id)
{
    return apply({WRITE_INSERT, RECORDS, .document = json("{'_id': %d}", id)});
}

Test(wrappers, a_failed_write_is_not_made_and_one_with_a_lost_reply_is)
{
    struct buffer log = {.arena = &f.arena};
    struct watched_backend watched;
    struct failing_backend failing;
    watched_backend_init(
        &watched, f.backend,
        (struct storage_watcher){&log, note_applied, note_created, note_dropped, NULL, NULL});
    failing_backend_init(&failing, &watched.wrapper.backend);
    f.context.backend = &failing.wrapper.backend;

    failing_backend_arm(&failing, FAIL_WITH_ERROR, 0, 1);
    cr_expect_eq(store_create(&f.context, &RECORDS), STATUS_FAILED);
    create(&RECORDS);
    failing_backend_arm(&failing, FAIL_WITH_ERROR, 1, 2);
    cr_expect_eq(insert_record(1), STATUS_OK);
    cr_expect_eq(insert_record(2), STATUS_FAILED);
    cr_expect_str_eq(scanned(all_of(RECORDS), "_id"), "1");
    cr_expect_eq(store_drop(&f.context, &RECORDS), STATUS_FAILED);
    cr_expect_eq(insert_record(3), STATUS_OK);

    failing_backend_arm(&failing, FAIL_WITH_LOST_REPLY, 0, 9);
    cr_expect_eq(insert_record(4), STATUS_UNKNOWN);
    cr_expect_eq(insert_record(4), STATUS_UNKNOWN); /* The news of the conflict is lost too. */
    cr_expect_str_eq(scanned(all_of(RECORDS), "_id"), "1 3 4");
    cr_expect_eq(store_drop(&f.context, &RECORDS), STATUS_UNKNOWN);
    failing_backend_arm(&failing, FAIL_WITH_ERROR, 0, 0);
    create(&RECORDS);

    cr_expect_eq(failing.injected, 6);
    cr_expect_str_eq(buffer_text(&log).data, "created 1 3 4 dropped created ");
}

/* A chunk() of bucket "a" has 5 bytes, and then _id 30, min_op 16, checksum 18, count 11, size 10,
 * target_op 11 and ops 40. */
enum { CHUNK_BYTES = 141, HEAD_BYTES = 101, OP_BYTES = 12, RECORD_BYTES = 14 };

static struct costs costs_so_far(struct counting_backend *counting)
{
    struct costs costs;
    assert_ok(&f, counting_backend_costs(counting, &costs, &f.error));
    return costs;
}

Test(wrappers, writes_are_counted_if_they_took_effect)
{
    struct counting_backend counting;
    counting_backend_init(&counting, f.backend);
    f.context.backend = &counting.wrapper.backend;
    create(&DATA);
    create(&RECORDS);
    assert_ok(&f, apply({WRITE_INSERT, DATA, .document = chunk("a", 1, 2)},
                        {WRITE_INSERT, DATA, .document = chunk("a", 3, 4)},
                        {WRITE_DELETE, RECORDS, .document = json("{'_id': 1}")}));
    assert_ok(&f, apply({WRITE_DELETE, DATA, .document = chunk("a", 3, 4)},
                        {WRITE_INSERT, DATA, .document = chunk("a", 4, 4)},
                        {WRITE_INSERT, RECORDS, .document = json("{'_id': 1}")}));
    cr_expect_eq(insert_record(1), STATUS_CONFLICT);

    struct costs costs = costs_so_far(&counting);
    cr_expect_eq(costs.chunks, 2);
    cr_expect_eq(costs.stored_bytes, 200);
    cr_expect_eq(costs.writes, 2);
    cr_expect_eq(costs.documents, 4);
    cr_expect_eq(costs.written_bytes, 3 * CHUNK_BYTES + RECORD_BYTES);
    cr_expect_eq(costs.rewritten_bytes, CHUNK_BYTES);
    cr_expect_eq(costs_so_far(&counting).reads, 0);
}

Test(wrappers, ops_outside_the_range_asked_for_are_waste)
{
    create(&DATA);
    assert_ok(&f, apply({WRITE_INSERT, DATA, .document = chunk("a", 1, 3)},
                        {WRITE_INSERT, DATA, .document = chunk("a", 5, 9)},
                        {WRITE_INSERT, DATA, .document = chunk("b", 2, 4)}));
    struct counting_backend counting;
    counting_backend_init(&counting, f.backend);
    f.context.backend = &counting.wrapper.backend;

    /* Ops 1 and 9 of a are not wanted. Op 2 of b is, as its bound is closed. */
    struct key_range ranges[] = {{chunk_key("a", 1), bucket_key("a"), .low_open = true},
                                 {chunk_key("b", 2), .high = bucket_key("b")}};
    struct scan request = {DATA, INDEX_KEY, ranges, 2, .bounds_min_op = true, .max_min_op = 8};
    scan(request);
    scan(all_of(DATA));
    request.without_ops = true;
    scan(request);
    get(&DATA, chunk_key("a", 3));
    get(&DATA, chunk_key("a", 4));

    struct costs costs = costs_so_far(&counting);
    cr_expect_eq(costs.reads, 5);
    cr_expect_eq(costs.documents, 9);
    cr_expect_eq(costs.read_bytes, 7 * CHUNK_BYTES + 3 * HEAD_BYTES);
    cr_expect_eq(costs.wasted_bytes, 2 * OP_BYTES);
}
