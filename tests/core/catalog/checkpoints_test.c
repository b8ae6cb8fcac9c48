#include "core/catalog/watch.h"
#include "tests/support/catalog.h"

#define LSN(high) ((int64_t)(high) << 32)
#define MANAGED ((struct text){0})
#define WITH_EVENT(options)                                                                        \
    "config: {edition: 3" options "}\nstreams: {}\n"                                               \
    "event_definitions:\n  ack: {payloads: ['SELECT user_id, checkpoint FROM acks']}\n"

enum { NONE = -1 };

static struct fixture f;

static void set_up(void) { fixture_open(&f); }
static void tear_down(void) { fixture_close(&f); }

TestSuite(checkpoints, .init = set_up, .fini = tear_down);

static int64_t request(int64_t supplied, int64_t head)
{
    struct managed_request asked = {TEXT("ann"), head, START_TIME_MS, {supplied != NONE, supplied}};
    int64_t number = 0;
    assert_ok(&f, managed_checkpoint_request(&f.context, MANAGED, &asked, &f.arena, &number));
    return number;
}

static int64_t read_at(int64_t lsn)
{
    struct write_checkpoint found;
    assert_ok(&f, managed_checkpoint_read(&f.context, TEXT("ann"), lsn, &f.arena, &found));
    return found.present ? found.number : NONE;
}

Test(checkpoints, a_supplied_number_counts_only_if_greater)
{
    fixture_deploy_active(&f, DEFAULT_CONFIG_YAML);
    cr_expect_eq(request(42, LSN(5)), 42);
    cr_expect_eq(request(41, LSN(6)), 42);
    cr_expect_eq(request(42, LSN(7)), 42);
    cr_expect_eq(read_at(LSN(5)), 42);

    cr_expect_eq(request(43, LSN(8)), 43);
    cr_expect_eq(read_at(LSN(7)), NONE);
    cr_expect_eq(read_at(LSN(8)), 43);
    cr_expect_eq(request(NONE, LSN(9)), 44);
}

Test(checkpoints, the_greatest_number_has_no_successor)
{
    fixture_deploy_active(&f, DEFAULT_CONFIG_YAML);
    request(INT64_MAX, 1);
    int64_t number = 0;
    struct managed_request asked = {.user = TEXT("ann"), .head = 2};
    cr_expect_eq(managed_checkpoint_request(&f.context, MANAGED, &asked, &f.arena, &number),
                 STATUS_REFUSED);
    cr_expect_eq(read_at(1), INT64_MAX);
}

static void flush(struct stored_config config, struct custom_checkpoint entry, int64_t op)
{
    struct stored_configs configs = {&config, 1};
    struct custom_queue queue = {0};
    struct transaction transaction = transaction_new(&f.arena);
    entry.user = TEXT("ann");
    entry.event_id = TEXT("1");
    custom_queue_add(&queue, &entry);
    assert_ok(&f, custom_queue_prepare(&f.context, &queue, &configs));
    custom_queue_put(&f.context, &queue, &configs, op, &f.arena, &transaction);
    assert_ok(&f, store_apply(&f.context, &transaction));
    custom_queue_clear(&queue);
}

static size_t count_in(struct collection collection, enum index_name index)
{
    struct documents found;
    assert_ok(&f, store_scan(&f.context, &(struct scan){.collection = collection, .index = index},
                             &f.arena, &found));
    return found.count;
}

Test(checkpoints, an_events_collection_has_its_three_indexes)
{
    flush(fixture_deploy_active(&f, WITH_EVENT("")),
          (struct custom_checkpoint){.number = 5, .expires = true}, 1);
    struct collection collection = {.kind = COLLECTION_CUSTOM_CHECKPOINTS, .stream = 1, .id = 1};
    cr_expect_eq(count_in(collection, INDEX_OP_ID), 1);
    cr_expect_eq(count_in(collection, INDEX_REQUESTED_AT), 1);

    struct transaction second_record = transaction_new(&f.arena);
    transaction_add(&second_record, WRITE_INSERT, &collection,
                    document_from_json(&f.arena,
                                       "{'_id': {'$oid': '%024d'}, 'user_id': 'ann', "
                                       "'op_id': {'$numberLong': '2'}}",
                                       1));
    cr_expect_eq(store_apply(&f.context, &second_record), STATUS_CONFLICT);
}

Test(checkpoints, an_entry_with_no_request_time_removes_the_stored_one)
{
    struct stored_config config = fixture_deploy_active(&f, WITH_EVENT(", storage_version: 2"));
    struct collection collection = {.kind = COLLECTION_LEGACY_CHECKPOINTS};
    flush(config, (struct custom_checkpoint){.number = 51, .expires = true}, 1);
    cr_expect_eq(count_in(collection, INDEX_REQUESTED_AT), 1);
    flush(config, (struct custom_checkpoint){.number = 52}, 2);
    cr_expect_eq(count_in(collection, INDEX_REQUESTED_AT), 0);
    cr_expect_eq(count_in(collection, INDEX_KEY), 1);
}

static enum watch_news advance(struct checkpoint_watch *watch, const struct served *served)
{
    enum watch_news news = WATCH_NOTHING;
    assert_ok(&f, watch_advance(&f.context, watch, served, TEXT("ack"), &f.arena, &f.arena, &news));
    return news;
}

Test(checkpoints, a_watch_takes_a_change_with_the_checkpoint_that_covers_it)
{
    struct stored_config config = fixture_deploy_active(&f, WITH_EVENT(""));
    struct checkpoint_watch watch = {.user = TEXT("ann")};
    struct served served;
    assert_ok(&f, served_load(&f.context, &f.arena, &served));
    cr_expect_eq(advance(&watch, &(struct served){0}), WATCH_NOTHING);
    cr_expect_eq(advance(&watch, &served), WATCH_CHECKPOINT);

    flush(config, (struct custom_checkpoint){.number = -7}, 4);
    cr_expect_eq(advance(&watch, &served), WATCH_NOTHING);
    served.config.checkpoint = 3;
    cr_expect_eq(advance(&watch, &served), WATCH_CHECKPOINT);
    cr_expect_not(watch.held.present);
    served.config.checkpoint = 4;
    cr_expect_eq(advance(&watch, &served), WATCH_CHECKPOINT);
    cr_expect(watch.held.present && watch.held.number == -7);

    served.config.snapshot_done = false;
    cr_expect_eq(advance(&watch, &served), WATCH_ENDED);
    served.config.snapshot_done = true;
    cr_expect_eq(advance(&watch, &served), WATCH_ENDED);
}
