/* Turns a sweep's figures into a recommendation. */
#include <inttypes.h>

#include "sim/tools/sweep/sweep.h"

#define NEAR_BEST 1.05

int64_t work_bytes(const struct costs *costs)
{
    return costs->written_bytes + costs->read_bytes + WORK_PER_DOCUMENT * costs->documents;
}

static double score(const struct sweep *sweep, const struct point *point)
{
    if (sweep->repeats) return point->timings[TIMING_TOTAL].median;
    int64_t work = 0;
    vector_each (figures, &point->counted.instances) work += work_bytes(&figures->costs);
    return (double)work;
}

static void rank(const struct sweep *sweep, struct workload *workload)
{
    double best = score(sweep, &workload->points[0]);
    for (size_t i = 1; i < sweep->values.count; i++)
        if (score(sweep, &workload->points[i]) < best) best = score(sweep, &workload->points[i]);
    for (size_t i = 0; i < sweep_point_count(sweep); i++)
        workload->points[i].against_best = best > 0 ? score(sweep, &workload->points[i]) / best : 1;
}

/* A `place` is the index of a value in ascending order. */

static const char *spelling_at(const struct sweep *sweep, size_t place)
{
    return sweep_spelling(sweep, sweep_value_at(sweep, place));
}

static const struct point *point_at(const struct sweep *sweep, const struct workload *workload,
                                    size_t place)
{
    return &workload->points[sweep->ascending.items[place]];
}

/* "16k to 128k, 1M" */
static void write_ranges(struct buffer *out, const struct sweep *sweep, const bool *chosen)
{
    const char *separator = "";
    for (size_t start = 0, end; start < sweep->values.count; start = end + 1) {
        for (end = start; end < sweep->values.count && chosen[end];) end++;
        if (end == start) continue;
        buffer_format(out, "%s%s", separator, spelling_at(sweep, start));
        if (end > start + 1) buffer_format(out, " to %s", spelling_at(sweep, end - 1));
        separator = ", ";
    }
}

/* For each value: its worst ratio to the best, over the given workloads. */
struct standing {
    double worst[SWEEP_MAX_VALUES];
    bool is_near[SWEEP_MAX_VALUES];
    size_t best, near_count;
};

static struct standing standing_of(const struct sweep *sweep, const struct workload *workloads,
                                   size_t count)
{
    struct standing standing = {0};
    for (size_t place = 0; place < sweep->values.count; place++) {
        for (size_t i = 0; i < count; i++) {
            double ratio = point_at(sweep, &workloads[i], place)->against_best;
            if (ratio > standing.worst[place]) standing.worst[place] = ratio;
        }
        standing.is_near[place] = standing.worst[place] <= NEAR_BEST;
        standing.near_count += standing.is_near[place];
        if (standing.worst[place] < standing.worst[standing.best]) standing.best = place;
    }
    return standing;
}

static void write_default(struct buffer *out, const struct sweep *sweep,
                          const struct standing *standing, const char *bound)
{
    for (size_t place = 0; place < sweep->values.count; place++) {
        if (sweep_value_at(sweep, place) != sweep->knob->usual || place == standing->best) continue;
        buffer_format(out, " The default, %s, costs %s%.1f%% more than the best.",
                      spelling_at(sweep, place), bound, 100 * (standing->worst[place] - 1));
    }
}

static void write_no_difference(struct buffer *out, const struct sweep *sweep, const char *what)
{
    if (sweep->values.count == 1) {
        buffer_string(out, "With one value there is nothing to choose between.");
        return;
    }
    buffer_format(out,
                  "%s makes no difference for %s: every value from %s to %s is within 5%% of "
                  "the best.",
                  sweep_is_of_threshold(sweep) ? "The threshold" : sweep->knob->name, what,
                  spelling_at(sweep, 0), spelling_at(sweep, sweep->values.count - 1));
}

static void advise_on_costs(struct buffer *out, const struct sweep *sweep,
                            const struct workload *workload)
{
    struct standing standing = standing_of(sweep, workload, 1);
    const struct point *best = point_at(sweep, workload, standing.best);
    if (standing.near_count == sweep->values.count) {
        write_no_difference(out, sweep, "this workload");
    } else {
        buffer_format(out, "Best is %s. Within 5%% of it: ", point_label(sweep, best));
        write_ranges(out, sweep, standing.is_near);
        buffer_byte(out, '.');
        write_default(out, sweep, &standing, "");
    }
    buffer_format(out, " One op per document costs %.2f times the best.",
                  workload->points[sweep->values.count].against_best);

    const struct spread *time = &best->timings[TIMING_TOTAL];
    if (sweep->repeats && time->most - time->least > 2 * (NEAR_BEST - 1) * time->median)
        buffer_format(out,
                      " The best value's own runs differ by %.0f%%, so trust only larger gaps.",
                      100 * (time->most - time->least) / time->median);
}

static void advise_on_lag(struct buffer *out, const struct sweep *sweep,
                          const struct workload *workload, size_t instance)
{
    static const char *const phrases[] = {[TREND_SETTLES] = "settles",
                                          [TREND_GROWS] = "keeps growing",
                                          [TREND_UNKNOWN] = "has too few commits to judge"};
    static const enum trend order[] = {TREND_SETTLES, TREND_GROWS, TREND_UNKNOWN};
    buffer_format(out, " The lag of %.*s",
                  TEXT_ARGS(workload->points[0].counted.instances.items[instance].instance));
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        bool chosen[SWEEP_MAX_VALUES] = {0}, any = false;
        for (size_t place = 0; place < sweep->values.count; place++) {
            const struct measurement *counted = &point_at(sweep, workload, place)->counted;
            any |= chosen[place] = counted->instances.items[instance].trend == order[i];
        }
        if (!any) continue;
        buffer_format(out, "%s %s at %s=", separator, phrases[order[i]], sweep->knob->name);
        write_ranges(out, sweep, chosen);
        separator = ", and";
    }
    buffer_byte(out, '.');
}

static struct text advise(const struct sweep *sweep, const struct workload *workload)
{
    struct buffer out = {.arena = sweep->arena};
    if (!sweep_is_of_lag(sweep)) advise_on_costs(&out, sweep, workload);
    for (size_t i = 0;
         workload_has_instances(workload) && i < workload->points[0].counted.instances.count; i++)
        advise_on_lag(&out, sweep, workload, i);
    struct text advice = buffer_text(&out);
    return text_slice(advice, advice.data[0] == ' ', advice.size);
}

static void advise_on_all(struct buffer *out, const struct sweep *sweep)
{
    size_t count = sweep->workloads.count;
    struct standing standing = standing_of(sweep, sweep->workloads.items, count);
    if (standing.near_count == sweep->values.count) {
        write_no_difference(out, sweep, "these workloads");
        return;
    }
    buffer_format(out,
                  "Over all %zu workloads, %s=%s is the safest: it costs at most %.1f%% more "
                  "than each one's best. ",
                  count, sweep->knob->name, spelling_at(sweep, standing.best),
                  100 * (standing.worst[standing.best] - 1));
    buffer_string(out, standing.near_count ? "Within 5% of the best for all of them: "
                                           : "No value is within 5% of the best for all of them");
    write_ranges(out, sweep, standing.is_near);
    buffer_byte(out, '.');
    write_default(out, sweep, &standing, "up to ");
}

static struct text rule_of(const struct sweep *sweep)
{
    if (sweep_is_of_lag(sweep))
        return TEXT("Rule: lag keeps growing if every commit in the last third of the run lags a "
                    "quarter more than every commit in the first third, and its rise has not "
                    "halved since the middle third; otherwise it settles.");
    if (sweep->repeats)
        return text_format(sweep->arena,
                           "Rule: the best value takes the least time on MongoDB to write, compact "
                           "and read, by the median of %" PRId64 " runs.",
                           sweep->repeats);
    return text_format(sweep->arena,
                       "Rule: the best value does the least work, counted as bytes written plus "
                       "bytes read plus %d KiB for each bucket document handled. Nothing is timed.",
                       WORK_PER_DOCUMENT >> 10);
}

void sweep_advise(struct sweep *sweep)
{
    vector_each (workload, &sweep->workloads) {
        rank(sweep, workload);
        workload->advice = advise(sweep, workload);
    }

    struct buffer out = {.arena = sweep->arena};
    if (sweep->workloads.count == 1)
        buffer_append(&out, sweep->workloads.items[0].advice);
    else
        advise_on_all(&out, sweep);
    buffer_format(&out, " %s", rule_of(sweep).data);
    sweep->recommendation = buffer_text(&out);
}
