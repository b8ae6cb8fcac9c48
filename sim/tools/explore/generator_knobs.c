/* Sets knobs so low that a handful of rows reaches every limit, and declares instances. */
#include "sim/tools/explore/generator_state.h"

enum { MOST_VALUES = 8 };

/* Every knob, in the order of knob_table, with the TINY() of its entry in core/base/knobs/. One
 * that has none has weight 0, and is set by the move that needs it. */
static const struct tiny_knob {
    const char *name;
    int weight;
    enum feature needs;
    const char *values[MOST_VALUES];
} knobs[] = {
#define TINY(how_often, feature, ...)                                                              \
    .weight = how_often, FEATURE_##feature, { __VA_ARGS__ }
#define KNOB(field, kind, usual, least, most, summary, ...) {.name = #field, __VA_ARGS__},
#define CHOICE(field, summary, ...) {.name = #field, TINY(1, TINY_KNOBS, __VA_ARGS__)},
#define COST(field, usual, least, most, summary, ...) {.name = #field "_ms", __VA_ARGS__},
#include "core/base/knobs.def"
};

bool can_set(const struct generator *gen, const char *name, const char *value)
{
    struct setting setting;
    struct error error;
    enum status status = setting_parse(text_of(name), text_of(value), &setting, &error);
    REQUIRE(status == STATUS_OK);
    return !lacks_setting(&gen->lacks, setting);
}

static void add_tiny_knob(struct generator *gen, size_t index)
{
    const char *name = knobs[index].name;
    int values = count_texts(knobs[index].values, MOST_VALUES);
    const char *value = knobs[index].values[between(gen, 0, values - 1)];
    /* A bound that is off by one shows only at an exact fit, so sizes vary by the byte. */
    char *unit;
    int bytes = (int)strtol(value, &unit, 10);
    if (strstr(name, "_bytes") && !*unit && bytes > 1 && chance(gen, 60))
        more(gen, " %s=%d", name, between(gen, bytes, 2 * bytes));
    else
        more(gen, " %s=%s", name, value);
    gen->was_set[index] = true;
    gen->limits_clients |= !strcmp(name, "max_buckets") || !strcmp(name, "max_lookup_results");
}

static bool may_try(const struct generator *gen, size_t index)
{
    const struct tiny_knob *knob = &knobs[index];
    return knob->weight && has(gen, knob->needs) && !gen->lacks.knobs[index] &&
           (can(gen, CAN_EVERYTHING) || can_set(gen, knob->name, knob->values[0]));
}

/* A knob that was set is the likelier to be set again, since what is stored under one value and
 * then met under another takes the rarest paths. */
static void add_tiny_knobs(struct generator *gen, int count)
{
    int weights[COUNT_OF(knobs)];
    int settable = 0;
    for (size_t i = 0; i < COUNT_OF(knobs); i++) {
        weights[i] = may_try(gen, i) ? knobs[i].weight * (gen->was_set[i] ? 4 : 1) : 0;
        settable += weights[i] > 0;
    }
    while (count-- > 0 && settable-- > 0) {
        int index = weighted(gen, weights, COUNT_OF(knobs));
        weights[index] = 0;
        add_tiny_knob(gen, (size_t)index);
    }
}

void set_first_knobs(struct generator *gen)
{
    /* These scenarios need far fewer steps, so an endless loop is noticed at once. */
    command(gen, "set settle_steps=%d", has(gen, FEATURE_INSTANCES) ? 20000 : 4000);
    if (has(gen, FEATURE_TINY_KNOBS)) add_tiny_knobs(gen, between(gen, 1, 9));
    /* Below this the real service's compaction is known to throw, which would end each search. */
    int least_inline_bytes = can(gen, CAN_EVERYTHING) ? 0 : 62;
    if (has(gen, FEATURE_OBJECTS) && can_set(gen, "object_storage", "on") &&
        can_set(gen, "inline_threshold_bytes", "100"))
        command(gen, "set object_storage=on inline_threshold_bytes=%d",
                chance(gen, 20) ? least_inline_bytes : between(gen, 100, 700));
    /* Each of these two switches on other code for events, so a scenario with events tries them
     * more often than the table says. */
    if (!has(gen, FEATURE_EVENTS) || !has(gen, FEATURE_DEPLOYS) || !chance(gen, 40)) return;
    static const char *const variants[][2] = {{"event_equality", "later"},
                                              {"storage_version", "2"}};
    const char *const *variant = random_pick(&gen->random, variants);
    if (can_set(gen, variant[0], variant[1])) command(gen, "set %s=%s", variant[0], variant[1]);
}

void change_knobs(struct generator *gen)
{
    command(gen, "set");
    add_tiny_knobs(gen, between(gen, 1, 3));
}

void change_knob(struct generator *gen, const char *name)
{
    size_t index = 0;
    while (strcmp(knobs[index].name, name) != 0) index++;
    if (!may_try(gen, index)) return;
    command(gen, "set");
    add_tiny_knob(gen, index);
}

/* Lowers the batch sizes of a job, because a job that ends in one step cannot be paused. */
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
    bool can_set_second = can_set(gen, limits[kind][1], "1");
    bool sets_first = (chance(gen, 75) || !can_set_second) && can_set(gen, limits[kind][0], "1");
    if (!sets_first && !can_set_second) return;
    command(gen, "set");
    if (sets_first) more(gen, " %s=%s", limits[kind][0], ONE_OF(gen, "1", "1", "2"));
    if (can_set_second && (!sets_first || chance(gen, 60))) more(gen, " %s=1", limits[kind][1]);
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
    if (has(gen, FEATURE_KNOB_CHANGES) && chance(gen, 30)) add_tiny_knobs(gen, 1);
    /* A scenario with scheduled compaction spans days, which keepalives would fill with steps. */
    if (is_bounded || has(gen, FEATURE_SCHEDULE) || !chance(gen, 20)) return;
    more(gen, " keepalive_ms=%s keepalive_check_ms=500", ONE_OF(gen, "1s", "3s"));
}

void declare_instances(struct generator *gen)
{
    static const int weights[MOST_INSTANCES] = {9, 9, 1, 1};
    for (int count = 1 + weighted(gen, weights, MOST_INSTANCES); count > 0; count--)
        add_instance(gen);
}
