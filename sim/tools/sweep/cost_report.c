/* Puts a ranking into words: a range to choose from, and how far to trust it. */
#include "sim/tools/sweep/cost_report.h"

#include <inttypes.h>

/* Advice is on one workload, or on several at once. */
struct advice {
    const struct sweep *sweep;
    const struct workload *workloads;
    size_t count;
    struct ranking ranking;
    struct buffer out;
};

/* "chunk_bytes=32k to 128k". In a grid, these are the ranges that cross at the best pair. */
static struct text ranges_of(const struct sweep *sweep, const struct ranking *ranking)
{
    struct buffer out = {.arena = sweep->arena};
    for (size_t i = 0; i < sweep->axis_count; i++) {
        const struct axis *axis = &sweep->axes[i], *other = &sweep->axes[1 - i];
        bool chosen[AXIS_MAX_VALUES];
        for (size_t place = 0; place < axis->values.count; place++)
            chosen[place] =
                ranking_chooses(sweep, ranking, ranking_along(sweep, ranking, i, place));
        buffer_format(&out, "%s%s=", i ? ", or " : "", axis->name);
        axis_write_ranges(&out, axis, chosen);
        if (sweep_is_grid(sweep))
            buffer_format(&out, " at %s=%s", other->name,
                          axis_spelling_at(other, i ? ranking->place : ranking->line));
    }
    return buffer_text(&out);
}

static const char *best_of(const struct advice *advice, const struct ranking *ranking)
{
    return point_label(advice->sweep,
                       &advice->workloads->points[ranking_best(advice->sweep, ranking)]);
}

static double percent_over(const struct advice *advice, size_t index)
{
    return 100 * (advice->ranking.ratios[index] - 1);
}

static bool chooses_all(const struct sweep *sweep, const struct ranking *ranking)
{
    return ranking->chosen_count == sweep_baseline_index(sweep);
}

static bool is_tie(const struct advice *advice)
{
    for (size_t i = 1; i < sweep_baseline_index(advice->sweep); i++)
        if (advice->ranking.ratios[i] != advice->ranking.ratios[0]) return false;
    return true;
}

static void write_no_difference(struct advice *advice)
{
    const struct sweep *sweep = advice->sweep;
    const struct axis *axis = sweep->axes;
    buffer_format(&advice->out, "%s %s no difference%s for %s: every ",
                  sweep_is_of_threshold(sweep) ? "The threshold" : sweep_subject(sweep),
                  sweep_is_grid(sweep) ? "make" : "makes",
                  advice->ranking.noise > NEAR_BEST ? " above the noise" : "",
                  advice->count == 1 ? "this workload" : "these workloads");
    if (sweep_is_grid(sweep))
        buffer_string(&advice->out, "pair of values");
    else
        buffer_format(&advice->out, "value from %s to %s", axis_spelling_at(axis, 0),
                      axis_spelling_at(axis, axis->values.count - 1));
    buffer_format(&advice->out, " is within %.0f%% of the best.", 100 * advice->ranking.tolerance);
    /* A lead that is within the noise is no reason to name a value. */
    if (!is_tie(advice) && !sweep->repeats)
        buffer_format(&advice->out, " Best is %s, narrowly.", best_of(advice, &advice->ranking));
}

/* The knobs of an instance do nothing where replication is driven by hand. */
static void write_no_instance(struct advice *advice)
{
    const struct sweep *sweep = advice->sweep;
    for (const struct axis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++)
        if (axis_is_of_pace(axis) && !workload_has_instances(advice->workloads))
            buffer_format(&advice->out,
                          " To see what %s does to lag, sweep a workload that declares an "
                          "`instance`, such as lag.",
                          axis->name);
}

static void write_choice(struct advice *advice)
{
    const struct ranking *ranking = &advice->ranking;
    buffer_format(&advice->out, "Choose %s.", ranges_of(advice->sweep, ranking).data);
    if (advice->count == 1)
        buffer_format(&advice->out, " Best is %s", best_of(advice, ranking));
    else
        buffer_format(&advice->out,
                      " Over all %zu workloads, %s is the safest: it costs at most %.1f%% more "
                      "than each one's best",
                      advice->count, best_of(advice, ranking),
                      percent_over(advice, ranking_best(advice->sweep, ranking)));
    buffer_format(&advice->out, ", and %s is within %.0f%% of it.",
                  ranking->chosen_count > 1 ? "that range" : "no other value",
                  100 * ranking->tolerance);
}

static void write_edges(struct advice *advice)
{
    const struct sweep *sweep = advice->sweep;
    for (size_t i = 0; i < sweep->axis_count; i++) {
        int edge = ranking_edge(sweep, &advice->ranking, i);
        if (edge) axis_write_edge(&advice->out, &sweep->axes[i], edge);
    }
}

static void write_default(struct advice *advice)
{
    const struct sweep *sweep = advice->sweep;
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++) {
        const struct point *point = &advice->workloads->points[i];
        if (i == ranking_best(sweep, &advice->ranking) ||
            point_default_count(sweep, point) < sweep->axis_count)
            continue;
        buffer_format(&advice->out, " The default, %s, costs %s%.1f%% more than the best.",
                      sweep_is_grid(sweep) ? point_label(sweep, point)
                                           : axis_spelling(sweep->axes, point->values[0]),
                      advice->count > 1 ? "up to " : "", percent_over(advice, i));
    }
}

/* The charge for a document is what differs most between servers, and what a threshold trades
 * against bytes. */
static struct text choice_at(const struct advice *advice, double factor)
{
    const struct sweep *sweep = advice->sweep;
    struct charges charges = sweep->charges;
    charges.document *= factor;
    struct ranking ranking = ranking_of(sweep, advice->workloads, advice->count, &charges);
    struct text range = ranges_of(sweep, &ranking);
    bool is_same = text_equal(range, ranges_of(sweep, &advice->ranking));
    return text_format(sweep->arena, "the range is %s, and the best is %s",
                       is_same ? "the same" : range.data, best_of(advice, &ranking));
}

static void write_sensitivity(struct advice *advice)
{
    struct text halved = choice_at(advice, 0.5), doubled = choice_at(advice, 2);
    buffer_string(&advice->out, " With the charge for a document halved");
    if (text_equal(halved, doubled))
        buffer_format(&advice->out, " or doubled, %s.", halved.data);
    else
        buffer_format(&advice->out, ", %s. With it doubled, %s.", halved.data, doubled.data);
}

static void write_noise(struct advice *advice)
{
    if (advice->sweep->repeats == 1)
        buffer_string(&advice->out, " One run of each value cannot show the noise.");
    else
        buffer_format(&advice->out, " The noise is %.0f%%: a smaller gap may be chance.",
                      100 * advice->ranking.noise);
}

static struct advice advice_on(const struct sweep *sweep, const struct workload *workloads,
                               size_t count)
{
    struct advice advice = {sweep, workloads, count,
                            ranking_of(sweep, workloads, count, &sweep->charges),
                            (struct buffer){.arena = sweep->arena}};
    if (sweep_baseline_index(sweep) == 1) {
        buffer_string(&advice.out, "With one value there is nothing to choose between.");
        return advice;
    }
    bool is_flat =
        chooses_all(sweep, &advice.ranking) &&
        advice.ranking.ratios[ranking_best(sweep, &advice.ranking)] <= 1 + advice.ranking.tolerance;
    (is_flat ? write_no_difference : write_choice)(&advice);
    write_edges(&advice);
    if (!is_flat) write_default(&advice);
    if (sweep->repeats)
        write_noise(&advice);
    else if (!is_tie(&advice))
        write_sensitivity(&advice);
    write_no_instance(&advice);
    return advice;
}

static void advise_on_workload(const struct sweep *sweep, struct workload *workload)
{
    struct advice advice = advice_on(sweep, workload, 1);
    buffer_format(&advice.out, " One op per document costs %.2f times the best.",
                  advice.ranking.ratios[sweep_baseline_index(sweep)]);
    if (workload_has_instances(workload)) lag_write_advice(&advice.out, sweep, workload);
    workload->advice = buffer_text(&advice.out);
}

static struct text rule_of(const struct sweep *sweep)
{
    if (sweep->repeats)
        return text_format(sweep->arena,
                           "Rule: the best value takes %s to write, compact and read, by the "
                           "median of %" PRId64 " runs.%s",
                           ranking_timing(sweep) == TIMING_PROCESSOR
                               ? "the real service and MongoDB the least processor time"
                           : sweep->checkout ? "the real service the least time on MongoDB"
                                             : "the least time on MongoDB",
                           sweep->repeats, sweep->checkout ? " The counts are the model's." : "");
    return text_format(sweep->arena,
                       "Rule: the best value does the least work, counted as %s. Nothing is timed.",
                       charges_spelling(&sweep->charges, sweep->arena).data);
}

static void advise(struct sweep *sweep)
{
    vector_each (workload, &sweep->workloads) advise_on_workload(sweep, workload);
    sweep->answer = sweep->workloads.items[0].advice;
    if (sweep->workloads.count > 1) {
        struct advice advice = advice_on(sweep, sweep->workloads.items, sweep->workloads.count);
        sweep->answer = buffer_text(&advice.out);
    }
    sweep->rule = rule_of(sweep);
}

const struct report_kind cost_report = {advise, cost_plot_summary, cost_plot_workload,
                                        1U << TABLE_COSTS | 1U << TABLE_LAG | 1U << TABLE_SERVER};
