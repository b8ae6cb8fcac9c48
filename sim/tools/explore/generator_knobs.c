/* Knobs so small that a handful of rows reaches every limit, and the instances' own. */
#include "sim/tools/explore/generator_state.h"

enum { MOST_VALUES = 8 };

static const struct tiny_knob {
    const char *name;
    int weight;
    enum feature needs;
    const char *values[MOST_VALUES];
} knobs[] = {
    {"chunk_bytes", 14, FEATURE_TINY_KNOBS, {"1", "60", "130", "300", "700", "1000", "2k", "1M"}},
    {"document_max_bytes", 1, FEATURE_TINY_KNOBS, {"1k"}},
    {"read_limit", 10, FEATURE_TINY_KNOBS, {"1", "1", "2", "3", "1000"}},
    {"read_bytes", 4, FEATURE_TINY_KNOBS, {"1", "400", "1M"}},
    {"read_batch_bytes", 2, FEATURE_TINY_KNOBS, {"1", "700"}},
    {"cache_entries", 2, FEATURE_TINY_KNOBS, {"1", "2", "4"}},
    {"cache_lifetime", 1, FEATURE_SCHEDULE, {"1s", "5m"}},
    {"flush_max_rows", 2, FEATURE_TINY_KNOBS, {"1", "2", "3"}},
    {"flush_max_bytes", 1, FEATURE_TINY_KNOBS, {"1", "200"}},
    {"transaction_max_ops", 3, FEATURE_TINY_KNOBS, {"1", "2", "3"}},
    {"transaction_max_bytes", 1, FEATURE_TINY_KNOBS, {"1", "800"}},
    {"record_batch_bytes", 1, FEATURE_TINY_KNOBS, {"1", "150"}},
    {"truncate_batch_rows", 6, FEATURE_TRUNCATES, {"1", "2"}},
    {"compact_batch_docs", 8, FEATURE_COMPACTION, {"1", "1", "2", "3"}},
    {"compact_batch_bytes", 3, FEATURE_COMPACTION, {"1", "500", "1200"}},
    {"clear_batch_docs", 3, FEATURE_COMPACTION, {"2", "3"}},
    {"compact_memory_bytes", 2, FEATURE_COMPACTION, {"0", "1", "300"}},
    {"lease", 4, FEATURE_COMPACTION, {"1", "1s"}},
    {"lease_renewal", 2, FEATURE_COMPACTION, {"1"}},
    {"clear_min_ops", 3, FEATURE_COMPACTION, {"1"}},
    {"merge_min_chunks", 6, FEATURE_SCHEDULE, {"1", "2", "3"}},
    {"min_bucket_changes", 6, FEATURE_SCHEDULE, {"1", "3"}},
    {"retention", 2, FEATURE_SCHEDULE, {"0", "5m"}},
    {"interrupt_ops", 7, FEATURE_CLIENTS, {"0", "1", "1", "2", "4"}},
    {"snapshot_chunk_rows", 10, FEATURE_DEPLOYS, {"1", "1", "2", "3"}},
    {"watch_max_changes", 12, FEATURE_CUSTOM_CHECKPOINTS, {"1"}},
    {"fetch_max_entries", 8, FEATURE_INSTANCES, {"1", "2", "5"}},
    {"restart_ms", 3, FEATURE_INSTANCES, {"0", "50"}},
};

static void add_tiny_knobs(struct generator *gen, int count)
{
    int weights[COUNT_OF(knobs)];
    for (size_t i = 0; i < COUNT_OF(knobs); i++)
        weights[i] = has(gen, knobs[i].needs) ? knobs[i].weight : 0;
    while (count-- > 0) {
        int index = weighted(gen, weights, COUNT_OF(knobs));
        weights[index] = 0;
        int values = count_texts(knobs[index].values, MOST_VALUES);
        more(gen, " %s=%s", knobs[index].name, knobs[index].values[between(gen, 0, values - 1)]);
    }
}

void set_first_knobs(struct generator *gen)
{
    /* Many times what these scenarios need, and little enough to notice a loop at once. */
    command(gen, "set settle_steps=%d", has(gen, FEATURE_INSTANCES) ? 20000 : 4000);
    if (has(gen, FEATURE_TINY_KNOBS)) add_tiny_knobs(gen, between(gen, 1, 7));
    /* These say what is right, and so must not change once there is something to judge. */
    if (has(gen, FEATURE_TINY_KNOBS) && chance(gen, 5))
        more(gen, " row_max_chars=%d", between(gen, 33, 50)); /* About a row's length. */
    if (has(gen, FEATURE_EVENTS) && chance(gen, 30)) more(gen, " event_equality=later");
    unsigned older_percent = has(gen, FEATURE_CUSTOM_CHECKPOINTS) ? 25 : 6;
    if (has(gen, FEATURE_DEPLOYS) && chance(gen, older_percent)) more(gen, " storage_version=2");
}

void change_knobs(struct generator *gen)
{
    command(gen, "set");
    add_tiny_knobs(gen, between(gen, 1, 3));
}

/* A job that does everything in one step cannot be caught half way. */
void shorten_steps(struct generator *gen, enum job_kind kind)
{
    static const char *const limits[JOB_KINDS][2] = {
        [JOB_SYNC] = {"read_limit", "interrupt_ops"},
        [JOB_COMPACT] = {"compact_batch_docs", "lease"},
        [JOB_SNAPSHOT] = {"snapshot_chunk_rows", "transaction_max_ops"},
        [JOB_COMMIT] = {"transaction_max_ops", "truncate_batch_rows"},
    };
    if (!limits[kind][0] || gen->has_short_steps[kind]) return;
    gen->has_short_steps[kind] = true;
    bool sets_first = chance(gen, 75);
    command(gen, "set");
    if (sets_first) more(gen, " %s=%s", limits[kind][0], ONE_OF(gen, "1", "1", "2"));
    if (!sets_first || chance(gen, 60)) more(gen, " %s=1", limits[kind][1]);
}

static const char *choose_policy(struct generator *gen)
{
    if (!has(gen, FEATURE_BOUNDED_LAG)) return ONE_OF(gen, "current", "current", "own", "shared");
    return has(gen, FEATURE_WRITE_CHECKPOINTS) ? "current" : ONE_OF(gen, "current", "own");
}

void add_instance(struct generator *gen)
{
    bool is_bounded = has(gen, FEATURE_BOUNDED_LAG);
    gen->is_at_rest = false;
    command(gen, "instance n%d policy=%s", ++gen->instance_count, choose_policy(gen));
    if (chance(gen, 55)) more(gen, " extra_flush_ms=%d", between(gen, 1, is_bounded ? 5000 : 300));
    /* Days go by where compaction follows its schedule, and would be all keepalives. */
    if (is_bounded || has(gen, FEATURE_SCHEDULE) || !chance(gen, 20)) return;
    more(gen, " keepalive_ms=%s keepalive_check_ms=500", ONE_OF(gen, "1s", "3s"));
}

void declare_instances(struct generator *gen)
{
    static const int weights[MOST_INSTANCES] = {9, 9, 1, 1};
    for (int count = 1 + weighted(gen, weights, MOST_INSTANCES); count > 0; count--)
        add_instance(gen);
}
