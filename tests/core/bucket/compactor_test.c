#include "core/base/number.h"
#include "core/bucket/cache.h"
#include "sim/host/random.h"
#include "tests/support/buckets.h"

enum { MINUTE_MS = 60000, HOUR_MS = 60 * MINUTE_MS };

static struct fixture f;
static void open_fixture(void) { fixture_open(&f); }
static void close_fixture(void) { fixture_close(&f); }
TestSuite(compactor, .init = open_fixture, .fini = close_fixture);

static struct compactor *open_job(enum compact_mode mode, int64_t checkpoint, int64_t worker)
{
    struct compact_request request = {
        .stream = 1, .mode = mode, .checkpoint = checkpoint, .max_op = INT64_MAX, .worker = worker};
    return compactor_open(&f.context, &request);
}

Test(compactor, a_late_clear_changes_nothing)
{
    for (enum profile profile = PROFILE_CURRENT; profile <= PROFILE_RECHUNK; profile++) {
        buckets_begin(&f, profile);
        bucket_store(&f, GLOBAL_BUCKET, "[a@10 b@20 C@25]");
        buckets_compact(&f, COMPACT_FULL, 25, INT64_MAX, START_TIME_MS);
        cr_expect_str_eq(bucket_shown(&f, GLOBAL_BUCKET), "[a@10 b@20 C@25]");
    }
}

Test(compactor, with_no_checkpoint_the_profiles_differ)
{
    const char *expected[] = {[PROFILE_CURRENT] = "[M@1 a@2]t2", [PROFILE_RECHUNK] = "[a@1] [a@2]"};
    for (enum profile profile = PROFILE_CURRENT; profile <= PROFILE_RECHUNK; profile++) {
        buckets_begin(&f, profile);
        bucket_store(&f, GLOBAL_BUCKET, "[a@1] [a@2]");
        buckets_compact(&f, COMPACT_FULL, NO_CHECKPOINT, INT64_MAX, START_TIME_MS);
        cr_expect_str_eq(bucket_shown(&f, GLOBAL_BUCKET), expected[profile]);
    }
}

Test(compactor, rows_whose_names_run_together_are_still_two)
{
    buckets_begin(&f, PROFILE_CURRENT);
    struct op ops[] = {test_op(&f, OP_PUT, 1, TEXT("k")), test_op(&f, OP_PUT, 2, TEXT("k"))};
    ops[0].table = TEXT("a/b");
    ops[0].row_id = TEXT("c");
    ops[1].table = TEXT("a");
    ops[1].row_id = TEXT("b/c");
    bucket_store_ops(&f, GLOBAL_BUCKET, ops, 2, NO_TARGET);
    buckets_compact(&f, COMPACT_FULL, 2, INT64_MAX, START_TIME_MS);
    cr_expect_str_eq(bucket_shown(&f, GLOBAL_BUCKET), "[c@1 b/c@2]");
}

Test(compactor, the_schedule_is_kept_in_the_state)
{
    buckets_begin(&f, PROFILE_CURRENT);
    bucket_store(&f, GLOBAL_BUCKET, "[a@1] [b@2]");
    struct bucket_state state = bucket_state_of(&f, GLOBAL_BUCKET);
    cr_expect_eq(state.first_uncompacted_ms, START_TIME_MS);
    cr_expect_eq(state.next_check_ms - START_TIME_MS, 5 * (int64_t)MINUTE_MS);

    buckets_compact(&f, COMPACT_DUE, 2, INT64_MAX, state.next_check_ms);
    state = bucket_state_of(&f, GLOBAL_BUCKET);
    cr_expect_eq(state.next_check_ms - START_TIME_MS, 2 * HOUR_MS + MINUTE_MS);

    int64_t now_ms = state.next_check_ms;
    buckets_compact(&f, COMPACT_DUE, 2, 1, now_ms);
    state = bucket_state_of(&f, GLOBAL_BUCKET);
    cr_expect_eq(state.last_full.op_id, 1);
    cr_expect_eq(state.first_uncompacted_ms, now_ms);
    cr_expect_eq(state.next_check_ms - now_ms, 5 * (int64_t)MINUTE_MS);

    buckets_compact(&f, COMPACT_FULL, 2, INT64_MAX, now_ms);
    state = bucket_state_of(&f, GLOBAL_BUCKET);
    cr_expect(state.first_uncompacted_ms == 0 && state.next_check_ms == 0);
    cr_expect_eq(state.lease.expires_ms, 0);
}

Test(compactor, a_definition_dropped_under_a_job_gets_no_saved_sum)
{
    for (int round = 0; round < 12; round++) {
        buckets_begin(&f, round % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
        f.context.knobs.compact_batch_docs = 1;
        bucket_store(&f, GLOBAL_BUCKET, "[a@1] [a@2] [a@3]");
        struct compactor *job = open_job(COMPACT_FULL, 3, 1);
        for (int step = 0; step < round / 2; step++)
            assert_ok(&f, compactor_step(job, START_TIME_MS));
        struct collection collection = bucket_data_collection(&GLOBAL_BUCKET);
        assert_ok(&f, store_drop(&f.context, &collection));

        enum status status = STATUS_OK;
        while (status == STATUS_OK && !compactor_done(job))
            status = compactor_step(job, START_TIME_MS);
        compactor_close(job);
        cr_expect(status == STATUS_OK || status == STATUS_FAILED, "%s", f.error.message);
        cr_expect_not(bucket_state_of(&f, GLOBAL_BUCKET).compacted.exists);
    }
}

/* Jobs of every kind and horizon, interleaved with each other, with writes and with crashes. */

enum { ROWS = 4, JOBS = 3, MOST_OPS = 200 };

struct trial {
    struct random *random;
    struct compactor *jobs[JOBS];
    struct checksum_cache *cache;
    int64_t now_ms, workers, last_id, highest_horizon;
    struct {
        int row;
        bool is_put;
    } history[MOST_OPS + 1];
};

static void write_document(struct trial *trial)
{
    struct op ops[4];
    size_t count = (size_t)random_between(trial->random, 1, COUNT_OF(ops));
    if (trial->last_id + (int64_t)count > MOST_OPS) return;
    for (size_t i = 0; i < count; i++) {
        int64_t id = ++trial->last_id;
        int row = trial->history[id].row = (int)random_below(trial->random, ROWS);
        bool is_put = trial->history[id].is_put = random_percent(trial->random, 75);
        ops[i] = test_op(&f, is_put ? OP_PUT : OP_REMOVE, id, (struct text){&"abcd"[row], 1});
    }
    bucket_store_ops(&f, GLOBAL_BUCKET, ops, count, NO_TARGET);
}

static void act_on_a_job(struct trial *trial)
{
    struct compactor **job = &trial->jobs[random_below(trial->random, JOBS)];
    if (!*job) {
        int64_t horizon = max_i64(0, trial->last_id - random_between(trial->random, 0, 6));
        enum compact_mode mode = (enum compact_mode)random_below(trial->random, 3);
        trial->highest_horizon = max_i64(trial->highest_horizon, horizon);
        *job = open_job(mode, horizon, ++trial->workers);
    }
    for (int64_t steps = random_between(trial->random, 1, 6); steps > 0; steps--)
        assert_ok(&f, compactor_step(*job, trial->now_ms));
    if (!compactor_done(*job) && !random_percent(trial->random, 10)) return;
    compactor_close(*job);
    *job = NULL;
}

/* A client that reads up to `checkpoint` must end with the rows and the sum of the history. */
static void check_rows(const struct trial *trial, const op_list *ops, int64_t checkpoint)
{
    int64_t expected[ROWS] = {0}, held[ROWS] = {0}, sum = 0, previous = 0;
    for (int64_t id = 1; id <= checkpoint; id++)
        expected[trial->history[id].row] = trial->history[id].is_put ? id : 0;
    vector_each (op, ops) {
        if (op->id > checkpoint) break;
        cr_assert(op->id > previous && (op->kind != OP_CLEAR || previous == 0));
        if (op_has_row(op)) held[op->row_id.data[0] - 'a'] = op->kind == OP_PUT ? op->id : 0;
        sum += op->checksum;
        previous = op->id;
    }
    cr_assert_arr_eq(held, expected, sizeof held, "%s", bucket_shown(&f, GLOBAL_BUCKET));
    cr_assert_eq(sum, 7 * checkpoint * (checkpoint + 1) / 2);
}

static void check_sum(const struct trial *trial, struct checksum_cache *cache)
{
    struct bucket_id bucket = GLOBAL_BUCKET;
    int64_t checkpoint = max_i64(0, trial->last_id - random_between(trial->random, 0, 8));
    struct checksum_request request = {&bucket, 1, checkpoint, trial->now_ms,
                                       .policy = CLEAR_INVALIDATES};
    struct bucket_sum sum;
    enum status status = checksum_cache_get(cache, &f.context, &request, &f.arena, &sum);
    if (status == STATUS_REFUSED && checkpoint < trial->last_id) return;
    assert_ok(&f, status);
    cr_assert_eq(sum.checksum, 7 * checkpoint * (checkpoint + 1) / 2);
}

static void take_random_action(struct trial *trial)
{
    struct knobs *knobs = &f.context.knobs;
    uint64_t draw = random_below(trial->random, 10);
    if (draw < 2) {
        write_document(trial);
    } else if (draw == 2) {
        trial->now_ms += random_between(trial->random, 0, HOUR_MS);
    } else if (draw == 3) {
        knobs->chunk_bytes = random_between(trial->random, 1, f.context.profile ? 60 : 1500);
        knobs->compact_batch_docs = random_between(trial->random, 1, 4);
        knobs->compact_memory_bytes = random_between(trial->random, 0, 1500);
    } else {
        act_on_a_job(trial);
    }
}

static void run_trial(struct random *random, enum profile profile)
{
    buckets_begin(&f, profile);
    f.context.knobs.clear_batch_docs = f.context.knobs.merge_min_chunks = 2;
    f.context.knobs.cache_entries = 3;
    struct trial trial = {.random = random, .cache = checksum_cache_new(), .now_ms = START_TIME_MS};
    for (int action = 0; action < 60; action++) {
        take_random_action(&trial);
        op_list ops = bucket_ops(&f, GLOBAL_BUCKET);
        check_rows(&trial, &ops, trial.highest_horizon);
        check_rows(&trial, &ops, trial.last_id);

        struct checksum_cache *cold = checksum_cache_new();
        check_sum(&trial, action % 2 ? cold : trial.cache);
        checksum_cache_free(cold);
    }
    for (size_t i = 0; i < JOBS; i++) compactor_close(trial.jobs[i]);
    checksum_cache_free(trial.cache);
}

Test(compactor, interleaved_jobs_lose_no_row_and_no_sum)
{
    /* Fewer trials on MongoDB, where a transaction takes a hundred times as long. */
    int trials = strcmp(fixture_backend_spec(), "sqlite") == 0 ? 200 : 6;
    struct random random = {7};
    for (int i = 0; i < trials; i++) run_trial(&random, i % 2 ? PROFILE_RECHUNK : PROFILE_CURRENT);
}
