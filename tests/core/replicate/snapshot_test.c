#include "tests/core/replicate/rig.h"

static struct rig rig;
static struct snapshot *job;

/* Three rows, and a config whose snapshot reads them two at a time. */
static void open_rig(void)
{
    rig_open(&rig);
    rig.fixture.context.knobs.snapshot_chunk_rows = 2;
    for (const char *id = "c\0a\0b\0"; *id; id += 2) rig_put(&rig, id, "");
    rig_deploy(&rig, DEFAULT_CONFIG_YAML, false);
    rig_ok(&rig, snapshot_open(rig.writer, (struct text){0}, &job));
}

static void close_rig(void)
{
    snapshot_close(job);
    rig_close(&rig);
}

TestSuite(snapshot, .init = open_rig, .fini = close_rig);

/* Takes up to `most` steps and logs them. "R2 F2 T2 M": read 2 rows, flushed 2, table done with 2,
 * job marked done. */
static const char *take_steps(struct snapshot *snapshot, int most)
{
    struct buffer out = {.arena = &rig.fixture.arena};
    struct snapshot_result result = {0};
    for (int i = 0; i < most && !result.done; i++) {
        rig_ok(&rig, snapshot_step(snapshot, rig.now_ms, &result));
        buffer_format(&out, "%s%c", i ? " " : "", "RFTMN"[result.step]);
        if (result.step < SNAPSHOT_MARKED_DONE) buffer_i64(&out, result.rows);
    }
    return buffer_text(&out).data;
}

static void expect_steps(struct snapshot *snapshot, int most, const char *expected)
{
    const char *steps = take_steps(snapshot, most);
    cr_expect_str_eq(steps, expected, "got %s, not %s", steps, expected);
}

Test(snapshot, copies_in_key_order_and_only_then_lets_a_commit_publish)
{
    cr_expect_eq(rig.cursor, 3);
    expect_steps(job, 5, "R2 F2 R1 F1 T3");
    cr_expect(rig_commit(&rig).blocked);
    expect_steps(job, 9, "M");
    cr_expect_eq(rig_commit(&rig).checkpoint, 3);
    cr_expect_not(writer_needs_snapshot(rig.writer));
    expect_chunks(&rig, 1, "[a@1 b@2][c@3]");
}

Test(snapshot, a_chunk_above_the_flush_limit_takes_several_transactions)
{
    rig.fixture.context.knobs.snapshot_chunk_rows = 10;
    rig.fixture.context.knobs.flush_max_rows = 2;
    expect_steps(job, 9, "R3 F2 F1 T3 M");
    expect_chunks(&rig, 1, "[a@1 b@2][c@3]");
}

Test(snapshot, a_new_job_goes_on_after_the_last_row_flushed)
{
    expect_steps(job, 3, "R2 F2 R1");
    snapshot_close(job);
    rig_restart(&rig);
    rig_ok(&rig, snapshot_open(rig.writer, (struct text){0}, &job));
    expect_steps(job, 9, "R1 F1 T1 M");
    expect_chunks(&rig, 1, "[a@1 b@2][c@3]");
}

Test(snapshot, the_gate_is_the_head_at_its_end)
{
    expect_steps(job, 2, "R2 F2");
    rig_put(&rig, "a", ", 'v': 2.0");
    rig_put(&rig, "c", ", 'v': 2.0");
    expect_steps(job, 9, "R1 F1 T3 M");

    rig_save_next(&rig);
    cr_expect(rig_commit(&rig).blocked);
    rig_save_next(&rig);
    cr_expect(rig_commit(&rig).published);
}

Test(snapshot, rows_that_the_stream_stored_or_deleted_meanwhile_are_skipped)
{
    expect_steps(job, 1, "R2");
    rig_delete(&rig, "a");
    rig_put(&rig, "b", ", 'v': 2.0");
    rig_save_all(&rig);
    cr_expect(rig_commit(&rig).blocked);
    expect_steps(job, 9, "F2 R1 F1 T3 M");
    expect_chunks(&rig, 1, "[b@2][c@3]");
}

Test(snapshot, a_truncate_discards_the_chunk_that_was_read)
{
    expect_steps(job, 1, "R2");
    source_db_truncate(&rig.source, TEXT("items"));
    rig_save_all(&rig);
    rig_flush(&rig, rig.cursor);
    expect_steps(job, 9, "F0 R0 T0 M");
    expect_chunks(&rig, 1, "");
}

Test(snapshot, a_job_overtaken_by_another_does_not_bring_back_a_row_whose_tombstone_has_gone)
{
    expect_steps(job, 1, "R2");
    struct snapshot *other = NULL;
    rig_ok(&rig, snapshot_open(rig.writer, (struct text){0}, &other));
    expect_steps(other, 9, "R2 F2 R1 F1 T3 M");
    snapshot_close(other);

    rig_delete(&rig, "a");
    rig_save_all(&rig);
    cr_expect(rig_commit(&rig).published);
    expect_steps(job, 9, "F0 R0 T0");
    expect_chunks(&rig, 1, "[a@1 b@2][c@3][-a@4]");
}

Test(snapshot, a_job_for_one_table_does_not_mark_the_config_done)
{
    struct snapshot *one = NULL;
    rig_ok(&rig, snapshot_open(rig.writer, TEXT("items"), &one));
    expect_steps(one, 9, "R2 F2 R1 F1 T3");
    snapshot_close(one);
    cr_expect(rig_commit(&rig).blocked);
}
