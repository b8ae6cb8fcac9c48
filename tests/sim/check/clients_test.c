/* `state`, `progress` and `lag`, each broken by hand. */
#include "sim/world/connection.h"
#include "tests/support/tampering.h"

#define SYNCED "put items a n=1\ncommit\nclient c\nsync c\n"

/* Changes a source row in the log, after the writer has read it: storage is then wrong. */
static void rewrite_the_log(struct tampered_run *run)
{
    struct source_entry entry =
        source_db_entry(&run->world->source, run->world->source.last_change);
    char *value = (char *)doc_get(entry.row, "v").bytes.data;
    value[0] = 'y';
}

#define MINE                                                                                       \
    "config mine <<YAML\nconfig: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n"         \
    "    query: SELECT * FROM items WHERE v = auth.user_id()\nYAML\ndeploy mine\n"                 \
    "put items a v=x\ncommit\n"

Test(state, names_the_row_that_is_missing_stale_or_extra)
{
    expect_caught((struct tampering){MINE "client y\ncosts\nsync y\n", .act = rewrite_the_log},
                  INVARIANT_STATE,
                  "client y completed checkpoint 1, but row a of items is missing");
    expect_caught((struct tampering){MINE "client x\ncosts\nsync x\n", .act = rewrite_the_log},
                  INVARIANT_STATE, "row a of items is extra\nexpected:   no such row\n");
    expect_caught((struct tampering){"put items a v=x\ncommit\nclient c\ncosts\nsync c\n",
                                     .act = rewrite_the_log},
                  INVARIANT_STATE,
                  "row a of items is stale\n"
                  "expected:   {\"id\":\"a\",\"v\":\"y\"}\n"
                  "actual:     {\"id\":\"a\",\"v\":\"x\"}\n"
                  "bucket:     global.1.1[], where op 1 was the row's last\n"
                  "stored:     [a@1]\n");
}

Test(state, judges_a_partial_completion)
{
    expect_caught(
        (struct tampering){"config c <<YAML\nbucket_definitions:\n"
                           "  high: {priority: 0, data: [SELECT * FROM items]}\n"
                           "  low: {data: [SELECT * FROM notes]}\nYAML\ndeploy c\n"
                           "put notes n\nput items a v=x\ncommit\nclient c\ncosts\nsync c\n",
                           .act = rewrite_the_log},
        INVARIANT_STATE, "partly completed checkpoint 2, but row a of items is stale");
}

#define MOVED "put items a v=x\ncommit\ncosts\nput items a v=z\ncommit\nsettle\n"

Test(state, audits_every_published_checkpoint_with_no_client)
{
    expect_caught((struct tampering){MOVED, .act = rewrite_the_log}, INVARIANT_STATE,
                  "checkpoint 1 was published at position 1, but row a of items is stale");
}

static void forget_source_records(struct tampered_run *run)
{
    const char *name = "source_records_1_aa0000000000000000000001";
    struct collection records = tamper_collection(name);
    struct transaction transaction = transaction_new(&run->arena);
    transaction_add(&transaction, WRITE_DELETE, &records, tamper_read(run, name).items[0]);
    tamper_apply_unseen(run, &transaction);
}

Test(state, finds_a_row_that_outlives_its_source)
{
    expect_caught((struct tampering){"put items a\ncommit\ncosts\ndelete items a\nsettle\n",
                                     .act = forget_source_records},
                  INVARIANT_STATE, "row a of items is extra");
}

Test(state, takes_hand_made_ops_as_history)
{
    expect_caught(
        (struct tampering){.scenario = "put items a\nput items b\ncommit\n"
                                       "chunk global.1.1[]\n5 REMOVE id=a\n6 PUT id=b data=other\n"
                                       "7 PUT id=z\nend\nclient c\nsync c\nrows c\n"
                                       "> id=b data=other\n> id=z\n"
                                       "put items a\ncommit\nsettle\nrows c\n> id=a\n> ...\n"},
        INVARIANT_STATE, NULL);
}

Test(state, wants_checkpoints_between_transactions)
{
    expect_caught(STORED_CHANGE("commit\ntransaction\nput items a\nput items b\nend\ncosts\n",
                                "sync_rules", 0, "sync_configs.0.last_checkpoint_lsn",
                                "'00000000/00000001'"),
                  INVARIANT_STATE, "at position 1, inside a transaction");
}

Test(state, finds_a_write_checkpoint_ahead_of_its_write)
{
    expect_caught(
        STORED_CHANGE(
            "put items a\ncommit\nclient c\nput items b\nwrite-checkpoint c\ncosts\nsync c\n",
            "write_checkpoints", 0, "lsns.1", "'00000000/00000001'", true),
        INVARIANT_STATE, "lacks a write that was made before the request");
}

static void acknowledge_at_once(struct tampered_run *run, const struct run_event *event)
{
    struct run_event copy = *event;
    if (copy.kind == EVENT_REQUEST_RETURNED) copy.kind = EVENT_ACKNOWLEDGED;
    tamper_show(run, &copy);
}

static void commit_ahead_of_the_cursor(struct tampered_run *run, const struct run_event *event)
{
    struct run_event copy = *event;
    if (copy.kind == EVENT_COMMIT) copy.commit.cursor = copy.commit.lsn - 1;
    tamper_show(run, &copy);
}

Test(state, holds_commits_and_acknowledgements_to_what_was_read)
{
    expect_caught((struct tampering){SYNCED "put items b\ncosts\nwrite-checkpoint c\n",
                                     .filter = acknowledge_at_once},
                  INVARIANT_STATE, "acknowledged before the change at position 2 was visible");
    expect_caught((struct tampering){SYNCED "put items b\ncosts\ncommit\n",
                                     .filter = commit_ahead_of_the_cursor},
                  INVARIANT_STATE, "had been read only to position 1");
}

static void spoil_the_clients_total(struct tampered_run *run)
{
    struct client_bucket *bucket =
        map_get(&run->world->connections.items[0]->client->buckets, TEXT("global.1.1[]"));
    bucket->sum++;
}

Test(sum, counts_a_checksum_failure_that_would_heal)
{
    expect_caught((struct tampering){SYNCED "costs\nput items b\ncommit\nsync c\n",
                                     .act = spoil_the_clients_total},
                  INVARIANT_SUM, "client c failed its checksum at checkpoint 2");
}

static void declare_rest(struct tampered_run *run)
{
    world_emit(run->world, (struct run_event){.kind = EVENT_REST});
}

Test(progress, finds_whatever_is_left_undone)
{
    const char *const cases[][2] = {
        {SYNCED "put items b\ncosts\n", "a write to items is in no checkpoint"},
        {SYNCED "put items b\ncommit\ncosts\n", "row b of items is missing"},
        {SYNCED "put items b\ncommit\nsync c steps=3 as=j\ncosts\n",
         "still waits for the end of checkpoint 2"},
        {SYNCED "write-checkpoint c\ncommit\ncosts\n", "write checkpoint 1 never reached client c"},
        {MINE
         "config two <<YAML\nconfig: {edition: 3}\nstreams: {}\nYAML\ndeploy two hold\ncosts\n",
         "config 2 has not been activated"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_caught((struct tampering){cases[i][0], .act = declare_rest}, INVARIANT_PROGRESS,
                      cases[i][1]);
}

Test(progress, finds_a_change_that_storage_hides_from_a_client)
{
    expect_caught(STORED_CHANGE(SYNCED "put items b\ncommit\ncosts\nsettle\n", "bucket_state_1", 0,
                                "last_op", "1", true),
                  INVARIANT_PROGRESS, "row b of items is missing");
}

/* The checks are not told, so they go on holding the instance to a flush of 20 ms. */
static void slow_down(struct tampered_run *run)
{
    run->world->in_use->may_fail = true; /* So that only the bound is judged, not each batch. */
    struct service_port *service = run->world->in_use->service;
    struct setting setting = {.value = *(const int64_t *)run->tampering->argument * US_PER_MS};
    struct error error;
    cr_assert_eq(knob_find(TEXT("extra_flush_ms"), &setting.knob, &error), STATUS_OK);
    service->methods->set(service, setting);
}

#define SLOWED(text, extra_ms) ((struct tampering){text, slow_down, NULL, &(int64_t){extra_ms}})
#define ONE_WRITE "costs\nadvance 1s\nput items a\nsettle\n"

/* A write is visible after 37 ms, and the extra delay. */
Test(lag, is_held_to_the_bound_of_the_policy)
{
    expect_caught(SLOWED("instance i policy=own\n" ONE_WRITE, 503), INVARIANT_LAG, NULL);
    expect_caught(SLOWED("instance i policy=own\n" ONE_WRITE, 504), INVARIANT_LAG,
                  "stayed invisible for 541 ms\nbound:      540 ms");
    expect_caught(SLOWED("instance i\n" ONE_WRITE, 1043), INVARIANT_LAG, NULL);
    expect_caught(SLOWED("instance i\n" ONE_WRITE, 1044), INVARIANT_LAG, "bound:      1080 ms");
    expect_caught(SLOWED("instance i\ncosts\nput items a\nadvance 2s\n", 9000), INVARIANT_LAG,
                  "stayed invisible for 2000 ms");
}

Test(lag, is_not_judged_where_no_bound_is_known)
{
    const char *const outside[] = {
        "instance i policy=shared\n" ONE_WRITE,
        "instance i read_ms=2\n" ONE_WRITE,
        "instance i\nput items b\nadvance 99ms\nput items c\n" ONE_WRITE,
        "instance i policy=own\nclient c\nwrite-checkpoint c\n" ONE_WRITE,
        "instance i\ncrash i\n" ONE_WRITE,
    };
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        expect_caught(SLOWED(outside[i], 9000), INVARIANT_LAG, NULL);
}

Test(progress, owes_no_write_checkpoint_that_has_expired)
{
    expect_caught(
        (struct tampering){
            .scenario = "commit\nclient c\nwrite-checkpoint c number=2 steps=1 as=j\n"
                        "put items a\ncommit\nadvance 8d\ncompact\nresume j\nsync c\nsettle\n"},
        INVARIANT_PROGRESS, NULL);
}

Test(keep, lets_only_expired_write_checkpoints_go)
{
    expect_caught(STORED_CHANGE(SYNCED "write-checkpoint c\ncommit\nadvance 8d\ncosts\n",
                                "write_checkpoints", 0, .path = NULL),
                  INVARIANT_KEEP, "of user c was deleted, although it had not expired");
    expect_caught(STORED_CHANGE(SYNCED "write-checkpoint c number=2\ncommit\nadvance 1h\ncosts\n",
                                "write_checkpoints", 0, .path = NULL),
                  INVARIANT_KEEP, "had not expired");
}

Test(state, waits_for_the_commit_when_a_chunk_uncovers_flushed_ops)
{
    expect_caught((struct tampering){"put items a v=x\nflush\nchunk global.1.1[]\n9 PUT id=b\nend\n"
                                     "client c\nsync c\ncosts\nput items c\ncommit\nsync c\n",
                                     .act = rewrite_the_log},
                  INVARIANT_STATE, "completed checkpoint 10, but row a of items is stale");
}
