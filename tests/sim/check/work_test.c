/* `compact`, `schedule`, `prune`, `limit` and `reuse`. Each test switches a feature off, mostly by
 * giving the service another value of a knob than the scenario and the checks have. */
#include "tests/support/tampering.h"

#define CHURN "put items a n=1\ncommit\nput items a n=2\ncommit\nput items a n=3\ncommit\n"
#define THREE_ROWS "put items a\nput items b\nput items c\n"
#define THREE_DOCUMENTS "put items a\ncommit\nput items b\ncommit\nput items c\ncommit\n"
#define LISTS                                                                                      \
    "config c <<Y\nconfig: {edition: 3}\nstreams:\n  s:\n    auto_subscribe: true\n"               \
    "    query: SELECT * FROM notes WHERE list IN"                                                 \
    " (SELECT list FROM members WHERE user_id = auth.user_id())\nY\n"                              \
    "put members m user_id=ana list=1\nput members n user_id=ana list=2\n"                         \
    "put members o user_id=bob list=3\ndeploy c\nclient ana\n"
#define CONFIG(name, edition, query)                                                               \
    "config " name " <<Y\nconfig: {edition: " edition "}\nstreams:\n  s:\n    query: " query "\nY" \
    "\n"

/* Shows the checks no deletion from the argument's kind of collection. */
static void omit_deletions(struct tampered_run *run, const struct run_event *event)
{
    const enum collection_kind *kind = run->tampering->argument;
    struct transaction kept = transaction_new(&run->arena);
    struct run_event shown = *event;
    if (event->kind == EVENT_APPLY) {
        vector_each (write, &event->transaction->writes)
            if (write->collection.kind != *kind || write->kind != WRITE_DELETE)
                vector_push(&kept.writes, *write);
        /* Nor does a compaction of lookups note what it has deleted. */
        if (kept.writes.count < event->transaction->writes.count &&
            *kind == COLLECTION_PARAMETER_INDEX)
            return;
        if (kept.writes.count == 0) return;
        shown.transaction = &kept;
    }
    tamper_show(run, &shown);
}

#define NEVER_DELETED(text, kind)                                                                  \
    ((struct tampering){text, NULL, omit_deletions, &(enum collection_kind){kind}})

static void do_nothing(struct tampered_run *run, const struct run_event *event)
{
    if (event->kind != EVENT_APPLY) tamper_show(run, event);
}

Test(compact, finds_a_compactor_that_does_nothing)
{
    const char *scenarios[] = {CHURN "costs\ncompact\n", CHURN "costs\ncompact mode=chunks\n",
                               "profile rechunk\n" CHURN "costs\ncompact\n"};
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        expect_caught((struct tampering){scenarios[i], .filter = do_nothing}, INVARIANT_COMPACT,
                      "only up to op 0, although an undisturbed compaction could go up to op 3");
}

Test(compact, finds_each_part_of_the_work_left_undone)
{
    expect_caught(MISTUNED(CHURN, "compact_memory_bytes=0", "compact\n"), INVARIANT_COMPACT,
                  "still holds a@2, which op 3 replaces");
    expect_caught(MISTUNED(CHURN, "clear_min_ops=3", "compact\n"), INVARIANT_COMPACT,
                  "begins with 2 MOVEs and REMOVEs");
    expect_caught(MISTUNED(THREE_DOCUMENTS, "chunk_bytes=1", "compact mode=chunks\n"),
                  INVARIANT_COMPACT, "documents 1 and 2 are still apart");
    expect_caught(
        MISTUNED("profile rechunk\n" THREE_DOCUMENTS, "compact_batch_docs=1", "compact\n"),
        INVARIANT_COMPACT, "documents 1 and 2 are still apart");
}

/* Row b is charged 140 and the 34 characters of `items/b/<24 digits>.b`. */
Test(compact, knows_how_far_memory_lasts)
{
    expect_caught(MISTUNED("set compact_memory_bytes=175\n" CHURN "put items b\ncommit\n",
                           "compact_memory_bytes=174", "compact\n"),
                  INVARIANT_COMPACT, "still holds a@2");
}

Test(compact, finds_wrong_totals)
{
    expect_caught(MISWRITTEN(CHURN "costs\ncompact\n", "last_full_compact.puts", item_i64(3)),
                  INVARIANT_COMPACT,
                  "last_full_compact.puts 3 in its state, but its documents give 1");
    expect_caught(MISWRITTEN("costs\n" THREE_ROWS "commit\n", "bucket_stats.count", item_i64(1)),
                  INVARIANT_COMPACT, "count of 1 in its state, but its documents give 3");
}

Test(schedule, finds_a_compaction_that_is_early_or_late)
{
    expect_caught(MISTUNED(CHURN "advance 1h\n", "full_compact_delay=1h", "compact mode=due\n"),
                  INVARIANT_SCHEDULE, "although nothing is due");
    expect_caught(MISTUNED(CHURN "advance 2h\n", "full_compact_delay=3h", "compact mode=due\n"),
                  INVARIANT_SCHEDULE, "was put off");
    expect_caught(MISTUNED("set merge_min_chunks=3\n" CHURN "advance 5m\n", "merge_min_chunks=4",
                           "compact mode=due\n"),
                  INVARIANT_SCHEDULE, "was put off");
    expect_caught(MISTUNED("", "compact_check_delay=6m", CHURN), INVARIANT_SCHEDULE,
                  "next_compact_check 360000 ms from now, but that must be 300000 ms from now");
    expect_caught(MISTUNED("profile rechunk\n" CHURN, "min_bucket_changes=3", "compact mode=due\n"),
                  INVARIANT_SCHEDULE, "too little of it has changed");
    expect_caught(MISTUNED("profile rechunk\nset min_bucket_changes=3\n" CHURN,
                           "min_bucket_changes=4", "compact mode=due\n"),
                  INVARIANT_SCHEDULE, "is still due");
    /* The bucket becomes due only after a first job has listed the buckets to watch. */
    expect_caught(
        MISTUNED("profile rechunk\nset min_bucket_changes=3\ncommit\ncompact mode=due\n" CHURN,
                 "min_bucket_changes=4", "compact mode=due\n"),
        INVARIANT_SCHEDULE, "is still due");
}

Test(schedule, finds_a_wrong_lease)
{
    expect_caught(MISTUNED(CHURN, "lease=1", "compact\n"), INVARIANT_SCHEDULE,
                  "a lease that ends 1 ms from now");
    expect_caught(
        MISTUNED(CHURN, "lease_renewal=5m", "compact steps=1 as=j\nadvance 1m\nresume j\n"),
        INVARIANT_SCHEDULE, "not renewed in time");
    expect_caught(MISTUNED("set chunk_bytes=1 compact_batch_docs=1\n" THREE_DOCUMENTS,
                           "lease_renewal=5m", "compact steps=1 as=j\nadvance 1m\nresume j\n"),
                  INVARIANT_SCHEDULE, "not renewed in time");
    expect_caught(
        MISTUNED(CHURN, "lease_renewal=1s", "compact steps=1 as=j\nadvance 1s\nresume j\n"),
        INVARIANT_SCHEDULE, "renewed before lease_renewal");
}

Test(prune, finds_what_should_have_been_deleted)
{
    expect_caught(
        NEVER_DELETED(CHURN "costs\ndelete items a\ncommit\nsettle\n", COLLECTION_SOURCE_RECORDS),
        INVARIANT_PRUNE, "tombstone");
    expect_caught(NEVER_DELETED(LISTS "put members m user_id=ana list=4\nput notes x list=1\n"
                                      "commit\ncosts\ncompact\n",
                                COLLECTION_PARAMETER_INDEX),
                  INVARIANT_PRUNE, "obsolete lookup entry");
    expect_caught(MISTUNED("client ana\nwrite-checkpoint ana number=5\ncommit\nadvance 61m\n",
                           "retention=2h", "compact\n"),
                  INVARIANT_PRUNE, "outlived `retention`");
}

Test(limit, finds_a_size_limit_that_is_ignored)
{
    expect_caught(MISTUNED("set chunk_bytes=300\n" THREE_DOCUMENTS, "chunk_bytes=1M", "compact\n"),
                  INVARIANT_LIMIT, "but chunk_bytes is 300");
    expect_caught(MISTUNED("set read_limit=2\n" THREE_DOCUMENTS, "read_limit=3", "read\n"),
                  INVARIANT_LIMIT, "number 3, but read_limit is 2");
    expect_caught(
        MISTUNED("set transaction_max_ops=1\n", "transaction_max_ops=9", THREE_ROWS "commit\n"),
        INVARIANT_LIMIT, "transaction_max_ops is 1");
    expect_caught(MISTUNED("set truncate_batch_rows=2\n" THREE_DOCUMENTS, "truncate_batch_rows=3",
                           "truncate items\ncommit\n"),
                  INVARIANT_LIMIT, "number 3, but truncate_batch_rows is 2");
    expect_caught(MISTUNED("set chunk_bytes=1 clear_batch_docs=2\n" CHURN CHURN,
                           "clear_batch_docs=3", "compact\n"),
                  INVARIANT_LIMIT, "number 3, but clear_batch_docs is 2");
}

Test(limit, finds_a_buffer_or_a_line_that_is_too_long)
{
    expect_caught(MISTUNED("set flush_max_rows=2\n", "flush_max_rows=3", THREE_ROWS "commit\n"),
                  INVARIANT_LIMIT, "number 3, but flush_max_rows is 2");
    expect_caught(
        MISTUNED("set read_bytes=1\nclient ana\n" THREE_DOCUMENTS, "read_bytes=1M", "sync ana\n"),
        INVARIANT_LIMIT, "has reached read_bytes");
    expect_caught(
        MISTUNED("set read_batch_bytes=1\n" THREE_DOCUMENTS, "read_batch_bytes=1M", "read\n"),
        INVARIANT_LIMIT, "read_batch_bytes is 1");
}

Test(limit, counts_the_ops_and_lookup_entries_of_a_transaction)
{
    static const char *const cases[][2] = {
        {"SELECT * FROM items WHERE auth.user_id() IN tags", "after 2 ops"},
        {"SELECT * FROM notes WHERE k IN (SELECT k FROM items WHERE auth.user_id() IN tags)",
         "after 2 lookup entries"}};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text =
            text_format(&arena,
                        "set transaction_max_ops=2\n" CONFIG(
                            "c", "3", "%s") "deploy c\ncosts\nput items a k=1 tags=[1,2]\nput "
                                            "items b k=1 tags=[1,2]\ncommit\n",
                        cases[i][0]);
        expect_caught((struct tampering){text.data, mistune, NULL, "transaction_max_ops=9"},
                      INVARIANT_LIMIT, cases[i][1]);
    }
    arena_free(&arena);
}

Test(limit, finds_a_limit_in_bytes_that_is_ignored)
{
    expect_caught(MISTUNED("set flush_max_bytes=20\n", "flush_max_bytes=1M", THREE_ROWS "commit\n"),
                  INVARIANT_LIMIT, "at least 24, but flush_max_bytes is 20");
    expect_caught(MISTUNED("set transaction_max_bytes=150\n", "transaction_max_bytes=1M",
                           THREE_ROWS "commit\n"),
                  INVARIANT_LIMIT, "at least 200, but transaction_max_bytes is 150");
    /* Each document holds the 10 characters of {"id":"a"}. */
    expect_caught(MISTUNED("profile rechunk\nset compact_batch_bytes=1\n" THREE_DOCUMENTS,
                           "compact_batch_bytes=1M", "compact\n"),
                  INVARIANT_LIMIT, "at least 30, but compact_batch_bytes is 1");
}

Test(limit, finds_a_cached_sum_that_never_expires)
{
    expect_caught(MISTUNED(CHURN "client ana\nsync ana\n", "cache_lifetime=1d",
                           "advance 61m\nput items b\ncommit\nsync ana\n"),
                  INVARIANT_LIMIT, "from op 3, whose sum is older than cache_lifetime");
}

Test(limit, finds_a_document_that_is_closed_early)
{
    expect_caught(MISTUNED("", "chunk_bytes=1", THREE_ROWS "commit\n"), INVARIANT_LIMIT,
                  "document 1 was closed, although chunk_bytes has room for op 2");
}

Test(limit, refuses_exactly_the_clients_past_it)
{
    expect_caught(MISTUNED("set max_buckets=2\n" LISTS, "max_buckets=1", "sync ana\n"),
                  INVARIANT_LIMIT, "too-many-buckets, but its queries give at most 2");
    expect_caught(
        MISTUNED("set max_lookup_results=2\n" LISTS, "max_lookup_results=1", "sync ana\n"),
        INVARIANT_LIMIT, "too-many-lookup-results, but its queries give at most 2");
    expect_caught(MISTUNED("set max_buckets=1\n" LISTS, "max_buckets=2",
                           "sync ana\n> error=too-many-buckets\n"),
                  INVARIANT_LIMIT, "was given 2 buckets, but max_buckets is 1");
    expect_caught(MISTUNED("set max_lookup_results=1\n" LISTS, "max_lookup_results=2",
                           "sync ana\n> error=too-many-lookup-results\n"),
                  INVARIANT_LIMIT, "take 2 lookup results, but max_lookup_results is 1");
}

Test(limit, lets_an_array_that_repeats_a_key_count_twice)
{
    expect_caught(
        (struct tampering){
            .scenario = "set max_lookup_results=1\n" CONFIG(
                "c", "3",
                "SELECT * FROM notes WHERE k IN (SELECT k FROM members WHERE auth.user_id() IN "
                "tags)") "put members m k=1 tags=[\"ana\",\"ana\"]\ndeploy c\nclient "
                         "ana\nsubscribe ana s\ncosts\n"
                         "sync ana\n> error=too-many-lookup-results\n"},
        INVARIANT_LIMIT, NULL);
}

#define TWO_CONFIGS CONFIG("a", "3", "SELECT * FROM items") CONFIG("b", "3", "SELECT id FROM items")

Test(reuse, a_deploy_is_incremental_exactly_when_it_can_be)
{
    expect_caught(MISTUNED(TWO_CONFIGS "deploy a\n", "source=postgres", "deploy b\n"),
                  INVARIANT_REUSE, "config 2 replicates everything again");
    expect_caught(
        MISTUNED("set source=postgres\n" TWO_CONFIGS "deploy a\n", "source=mongodb", "deploy b\n"),
        INVARIANT_DEPLOY, "although the source is not MongoDB");
}

Test(reuse, finds_a_snapshot_that_loses_its_place)
{
    struct arena arena = {0};
    struct bson_item first = item_binary(DOCUMENT(&arena, {"_id", item_string(TEXT("a"))}));
    expect_caught(MISWRITTEN("set snapshot_chunk_rows=1\n" TWO_CONFIGS THREE_ROWS
                             "deploy a hold\nsnapshot steps=4 as=j\ncosts\nresume j\n",
                             "snapshot_status.last_key", first),
                  INVARIANT_REUSE, "the snapshot of items has lost its place");
    arena_free(&arena);
}

Test(reuse, finds_a_cache_that_is_not_used)
{
    expect_caught(MISTUNED(CHURN "client ana\nclient bob\nsync ana\nadvance 1s\n",
                           "cache_lifetime=1", "sync bob\n"),
                  INVARIANT_REUSE, "its sum up to op 3 is cached");
}

static void start_from_nothing(struct tampered_run *run, const struct run_event *event)
{
    struct run_event shown = *event;
    struct notice notice;
    if (event->kind == EVENT_NOTICE && event->notice->kind == NOTICE_JOB_STARTED) {
        notice = *event->notice;
        notice.job.lsn = 0;
        shown.notice = &notice;
    }
    tamper_show(run, &shown);
}

Test(reuse, finds_a_restart_that_reads_the_whole_log_again)
{
    expect_caught((struct tampering){CHURN "costs\ncrash\ncommit\n", .filter = start_from_nothing},
                  INVARIANT_REUSE, "starts again after position 0");
}

static void never_compact(struct tampered_run *run, const struct run_event *event)
{
    if (event->kind != EVENT_APPLY || event->actor->activity != ACTIVITY_COMPACT)
        tamper_show(run, event);
}

Test(compact, a_snapshot_owes_a_chunk_merge)
{
    expect_caught((struct tampering){"set snapshot_chunk_rows=1\n" TWO_CONFIGS THREE_ROWS
                                     "deploy a hold\ncosts\nsnapshot\n",
                                     .filter = never_compact},
                  INVARIANT_COMPACT, "could go up to op 3");
}

Test(progress, a_commit_that_nothing_blocks_must_publish)
{
    expect_caught((struct tampering){"put items a\nflush\ncosts\ncommit\n", .filter = do_nothing},
                  INVARIANT_PROGRESS, "did not publish op 1");
}

/* The ops of each document take 199 bytes, of which 5 frame the array. */
Test(compact, finds_an_exact_fit_that_is_not_merged)
{
    expect_caught(MISTUNED("set chunk_bytes=398\n" THREE_DOCUMENTS, "chunk_bytes=397",
                           "compact mode=chunks\n"),
                  INVARIANT_COMPACT, "documents 1 and 2 are still apart");
    expect_caught(MISTUNED("set chunk_bytes=393\n" THREE_DOCUMENTS, "chunk_bytes=392", "compact\n"),
                  INVARIANT_COMPACT, "documents 1 and 2 are still apart");
}

Test(limit, finds_a_cache_that_is_too_large)
{
    expect_caught(MISTUNED("set cache_entries=1\n" LISTS, "cache_entries=2",
                           "put notes a list=1\nput notes b list=2\ncommit\nsync ana\n"
                           "put notes c list=1\nput notes d list=2\ncommit\nsync ana\n"),
                  INVARIANT_LIMIT, "number 2, but cache_entries is 1");
}

Test(limit, finds_a_download_that_is_never_interrupted)
{
    expect_caught(MISTUNED("set interrupt_ops=1 read_limit=1\nclient ana\n" THREE_DOCUMENTS,
                           "interrupt_ops=9",
                           "sync ana steps=5 as=j\nput items d\ncommit\nresume j\n"),
                  INVARIANT_LIMIT, "has reached interrupt_ops and a newer checkpoint waits");
}

#define RUNNING(options) "instance n " options "\nput items a\nadvance 1s\n"
#define TWO_CHANGES "put items b\nput items c\nadvance 1s\n"

Test(lag, finds_each_cost_that_is_not_the_knobs)
{
    const char *settings[] = {"read_ms=2", "flush_ms=21", "commit_ms=4", "flush_row_ms=1",
                              "extra_flush_ms=1"};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        expect_caught(MISTUNED(RUNNING(""), settings[i], TWO_CHANGES), INVARIANT_LAG,
                      "but their costs come to");
    expect_caught(MISTUNED(RUNNING(""), "marker_ms=11", TWO_CHANGES), INVARIANT_LAG,
                  "a marker took 11 ms");
    expect_caught(MISTUNED(RUNNING(""), "marker_ms=9", TWO_CHANGES), INVARIANT_LAG,
                  "sooner than read_ms and marker_ms allow");
}

Test(lag, finds_a_flush_a_keepalive_or_a_restart_at_the_wrong_time)
{
    expect_caught(MISTUNED(RUNNING("policy=own"), "flush_max_rows=1", TWO_CHANGES), INVARIANT_LAG,
                  "had no commit and no full buffer");
    expect_caught(MISTUNED(RUNNING("keepalive_ms=1m"), "keepalive_ms=30s", "advance 3m\n"),
                  INVARIANT_LAG, "a keepalive before one was due");
    expect_caught(
        MISTUNED(RUNNING("keepalive_ms=1m"), "keepalive_ms=5m", "advance 2m\n" TWO_CHANGES),
        INVARIANT_LAG, "without a keepalive");
    expect_caught(MISTUNED(RUNNING(""), "restart_ms=4s", "crash\nadvance 6s\n"), INVARIANT_LAG,
                  "began 1000 ms too early");
}

Test(progress, finds_a_status_that_is_not_kept_up)
{
    const char *times[] = {"last_checkpoint_ts", "last_keepalive_ts"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        expect_caught(MISWRITTEN(CHURN "advance 1s\ncosts\ncommit\n", times[i], item_null()),
                      INVARIANT_PROGRESS, times[i]);
    expect_caught(MISWRITTEN("set snapshot_chunk_rows=1\n" TWO_CONFIGS THREE_ROWS
                             "costs\ndeploy a\n",
                             "snapshot_status.replicated_count", item_i32(1)),
                  INVARIANT_PROGRESS, "replicated_count of 1, but has copied at least 2 rows");
}
