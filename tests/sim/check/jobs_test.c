/* The checks of each job's result, rows, reads and writes. Each test shows the checks a job that
 * does a little more or less than it should, or that says so. */
#include "tests/support/tampering.h"

#define THREE_ROWS "put items a\nput items b\nput items c\n"
#define THREE_DOCUMENTS "put items a\ncommit\nput items b\ncommit\nput items c\ncommit\n"
#define CONFIG(name, streams) "config " name " <<Y\nconfig: {edition: 3}\nstreams:\n" streams "Y\n"
#define STREAM(table) "  " table ":\n    auto_subscribe: true\n    query: SELECT * FROM " table "\n"
#define TWO_CONFIGS                                                                                \
    CONFIG("one", STREAM("items")) CONFIG("two", STREAM("notes")) THREE_ROWS "deploy one\n"
#define OBJECTS "set object_storage=on inline_threshold_bytes=10\n"

/* Changes one value of each row that has so many. */
struct misreport {
    size_t count, index;
    struct bson_item value;
};

static void misreport_value(struct tampered_run *run, const struct run_event *event)
{
    const struct misreport *wrong = run->tampering->argument;
    struct run_event shown = *event;
    if (event->kind == EVENT_ROW && event->row.count == wrong->count) {
        struct bson_item *values =
            arena_copy(&run->arena, event->row.values, wrong->count * sizeof *values);
        values[wrong->index] = wrong->value;
        shown.row.values = values;
    }
    tamper_show(run, &shown);
}

#define MISREPORTED(text, count, index, value)                                                     \
    ((struct tampering){text, NULL, misreport_value, &(struct misreport){count, index, value}})

/* Shows the checks each event of one kind so many times. */
struct repetition {
    enum event_kind kind;
    int times;
};

static void repeat_events(struct tampered_run *run, const struct run_event *event)
{
    const struct repetition *repetition = run->tampering->argument;
    for (int i = event->kind == repetition->kind ? repetition->times : 1; i > 0; i--)
        tamper_show(run, event);
}

#define SHOWN(text, kind, times)                                                                   \
    ((struct tampering){text, NULL, repeat_events, &(struct repetition){kind, times}})

/* Tells the checks that each job was asked for something else. With no path, it was another job. */
struct misrequest {
    const char *job, *path;
    struct bson_item value;
};

static void misrequest_job(struct tampered_run *run, const struct run_event *event)
{
    const struct misrequest *wrong = run->tampering->argument;
    struct run_event shown = *event;
    struct job_request request;
    if (event->kind == EVENT_JOB_STARTED && strcmp(event->job.request->job, wrong->job) == 0) {
        request = *event->job.request;
        if (wrong->path)
            request.arguments =
                document_with(&run->arena, request.arguments, wrong->path, wrong->value);
        else
            request.job = wrong->value.bytes.data;
        shown.job.request = &request;
    }
    tamper_show(run, &shown);
}

#define ASKED(text, job, path, value)                                                              \
    ((struct tampering){text, NULL, misrequest_job, &(struct misrequest){job, path, value}})

Test(report, finds_a_wrong_row)
{
    expect_caught(MISREPORTED(TWO_CONFIGS "costs\ndeploy two\n", 3, 1, item_bool(false)),
                  INVARIANT_REPORT, "`deploy` reports incremental=0, but that must be 1");
    expect_caught(MISREPORTED(TWO_CONFIGS "put notes n\ndeploy two hold\ncosts\nsnapshot\n", 2, 1,
                              item_i64(2)),
                  INVARIANT_REPORT, "`snapshot` reports rows=2, but that must be 1");
    expect_caught(MISREPORTED(TWO_CONFIGS "deploy two\ncosts\ncleanup\n", 7, 6, item_i64(0)),
                  INVARIANT_REPORT, "`cleanup` reports tables_deleted=0, but that must be 1");
    expect_caught(MISREPORTED(THREE_DOCUMENTS "costs\nchecksum after=1\n", 3, 1, item_i64(3)),
                  INVARIANT_REPORT, "`checksum` reports count=3, but that must be 2");
    expect_caught(SHOWN(TWO_CONFIGS "deploy two hold\ncosts\nsnapshot\n", EVENT_ROW, 0),
                  INVARIANT_REPORT, "has finished notes without reporting it");
}

Test(report, finds_a_wrong_count_of_object_requests)
{
    const char *scenario =
        OBJECTS THREE_DOCUMENTS "compact mode=chunks\nadvance 15m\ncompact\ncosts\n";
    expect_caught(MISREPORTED(scenario, 5, 0, item_i64(3)), INVARIANT_REPORT,
                  "object_puts=3, but that must be at least 4");
    expect_caught(MISREPORTED(scenario, 5, 1, item_i64(5)), INVARIANT_REPORT,
                  "object_gets=5, but that must be at most 4");
    expect_caught(MISREPORTED(scenario, 5, 2, item_i64(0)), INVARIANT_REPORT,
                  "object_deletes=0, but that must be at least 3");
    expect_caught(MISREPORTED(scenario, 9, 3, item_i64(0)), INVARIANT_REPORT, "written_bytes=0");
}

static void foretell_all_kept(struct tampered_run *run, const struct run_event *event)
{
    struct run_event shown = *event;
    struct deploy_forecast forecast;
    if (event->kind == EVENT_PLANNED) {
        forecast = *event->forecast;
        struct foretold_definition *definitions = arena_copy(
            &run->arena, forecast.definitions, forecast.definition_count * sizeof *definitions);
        for (size_t i = 0; i < forecast.definition_count && run->tampering->argument; i++)
            definitions[i].change = "kept";
        forecast.definitions = definitions;
        forecast.snapshot_count = 0;
        shown.forecast = &forecast;
    }
    tamper_show(run, &shown);
}

Test(report, finds_a_plan_that_does_not_come_true)
{
    const char *scenario = TWO_CONFIGS "costs\nplan two\ndeploy two\n";
    expect_caught((struct tampering){scenario, NULL, foretell_all_kept, "definitions"},
                  INVARIANT_REPORT, "said that bucket notes|0 would be kept, but it was added");
    expect_caught((struct tampering){scenario, .filter = foretell_all_kept}, INVARIANT_REPORT,
                  "did not foretell the snapshot of notes");
}

Test(layout, finds_a_missing_field_and_one_that_the_wrong_job_changes)
{
    const char *scenario = "put items a\ncommit\ncosts\nput items b\ncommit\n";
    expect_caught(MISWRITTEN(scenario, "snapshot_lsn", (struct bson_item){0}), INVARIANT_LAYOUT,
                  "of sync_rules, `snapshot_lsn` is missing");
    expect_caught(MISWRITTEN(scenario, "slot_name", item_string(TEXT("other"))), INVARIANT_LAYOUT,
                  "`slot_name` was changed by a job that has no business with it");
    expect_caught(MISTUNED("", "source=postgres", "put items a\ncommit\n"), INVARIANT_LAYOUT,
                  "needlessly keeps its row");
    expect_caught(MISTUNED(OBJECTS, "inline_threshold_bytes=1M", "put items a\ncommit\n"),
                  INVARIANT_LAYOUT, "on the wrong side of inline_threshold_bytes");
}

Test(layout, finds_a_write_that_builds_on_no_read)
{
    expect_caught(SHOWN("put items a\ncommit\ncosts\ncommit\n", EVENT_READ, 0), INVARIANT_LAYOUT,
                  "a step wrote to sync_rules without reading sync_rules");
    expect_caught(SHOWN("put items a\ncommit\ncosts\ncommit\n", EVENT_APPLY, 2), INVARIANT_LAYOUT,
                  "one step has made two transactions");
}

Test(limit, finds_a_flush_a_transaction_or_a_page_that_ends_early)
{
    expect_caught(MISTUNED("", "flush_max_rows=2", THREE_ROWS "commit\n"), INVARIANT_LIMIT,
                  "the flush up to position 2 had no full buffer");
    expect_caught(MISTUNED("", "transaction_max_ops=2", THREE_ROWS "commit\n"), INVARIANT_LIMIT,
                  "a transaction ended at position 2, although it was not full");
    expect_caught(MISTUNED(THREE_DOCUMENTS, "read_bytes=1", "read\n"), INVARIANT_LIMIT,
                  "a page was closed before it was full");
}

/* Each row is buffered as 12 + 12 + 2 + 1 = 27 bytes, and stored as 200 + 10 + 100 = 310. */
Test(limit, finds_an_estimate_that_is_off_by_one_byte)
{
    expect_caught(MISTUNED("set flush_max_bytes=53\n", "flush_max_bytes=54", THREE_ROWS "commit\n"),
                  INVARIANT_LIMIT, "position 3 joined a full buffer, of 2 changes and 54 bytes");
    expect_caught(MISTUNED("set transaction_max_bytes=620\n", "transaction_max_bytes=621",
                           THREE_ROWS "commit\n"),
                  INVARIANT_LIMIT, "a transaction that was full took the change at position 3");
}

Test(progress, finds_a_job_that_does_more_or_less_than_it_was_asked)
{
    expect_caught(ASKED("put items z\ncommit\ncosts\n" THREE_ROWS "commit\n", "commit", "changes",
                        item_i64(1)),
                  INVARIANT_PROGRESS,
                  "was to read up to position 2, but has left stream 1 at position 4");
    expect_caught(
        ASKED("costs\n" THREE_ROWS "commit\n", "commit", NULL, item_string(TEXT("flush"))),
        INVARIANT_PROGRESS, "`flush` has committed");
    expect_caught(ASKED(TWO_CONFIGS "costs\ndeploy two\n", "deploy", "hold", item_bool(true)),
                  INVARIANT_PROGRESS, "notes was copied, although the deploy was to be held");
    expect_caught(ASKED(TWO_CONFIGS "costs\ndeploy two hold\n", "deploy", "hold", item_bool(false)),
                  INVARIANT_PROGRESS, "`deploy` has ended, but config 2 is not active");
    expect_caught(ASKED("client ana\ncosts\nwrite-checkpoint ana\n", "write-checkpoint", "number",
                        item_i64(7)),
                  INVARIANT_PROGRESS, "write checkpoint 1 was stored with the wrong number");
}

Test(reuse, finds_a_restart_without_cause_and_one_that_is_missing)
{
    expect_caught(
        SHOWN("costs\n" THREE_ROWS "commit steps=1\ncrash commit\ncommit\n", EVENT_JOB_CLOSED, 0),
        INVARIANT_REUSE, "without cause");
    expect_caught(ASKED("put items a\ncommit\ncosts\nchecksum\ncommit\n", "checksum", NULL,
                        item_string(TEXT("crash"))),
                  INVARIANT_PROGRESS, "goes on, although it had to start again");
}

Test(reuse, finds_reads_that_were_not_needed)
{
    expect_caught(SHOWN("put items a\ncommit\ncosts\nput items a\ncommit\n", EVENT_READ, 2),
                  INVARIANT_REUSE, "a flush read 2 source records for 1 updates and deletes");
    expect_caught(SHOWN(TWO_CONFIGS "deploy two full\ncleanup\ncosts\ncompact\n", EVENT_READ, 2),
                  INVARIANT_REUSE, "terminated stream 1 is read again");
}

Test(deploy, finds_a_gate_in_the_wrong_place_and_a_repeated_removal)
{
    expect_caught(
        MISWRITTEN(TWO_CONFIGS "deploy two hold\ncosts\nsnapshot\n",
                   "sync_configs.1.no_checkpoint_before", item_string(TEXT("00000000/00000001"))),
        INVARIANT_DEPLOY, "held back until position 1, which is not where its snapshot ended");
    expect_caught(SHOWN(TWO_CONFIGS "deploy two\ncosts\ncleanup\n", EVENT_DROP, 2),
                  INVARIANT_DEPLOY, "cleanup comes back to bucket data");
}

Test(lag, finds_a_snapshot_or_a_restart_that_takes_the_wrong_time)
{
    expect_caught(
        MISTUNED(THREE_ROWS "commit\ninstance a\ninstance b\nuse b\n", "read_ms=2", "settle\n"),
        INVARIANT_LAG, "a page of a snapshot took 26 ms, but costs 23000 us");
    expect_caught(
        MISTUNED("instance a\nsettle\n", "restart_ms=7", "fail error\nput items a\nadvance 1s\n"),
        INVARIANT_LAG, "after a failed write, replication began again in 7 ms");
}
