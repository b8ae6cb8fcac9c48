/* With object storage a value trades MongoDB's work against object requests. Their prices differ
 * between operators, so the report gives the two ends and the best bargain between them. */
#include <inttypes.h>

#include "sim/tools/sweep/plot.h"
#include "sim/tools/sweep/ranking.h"
#include "sim/tools/sweep/report_kind.h"

/* What one point costs, over all instances and workloads. */
struct bill {
    int64_t bytes;    /* MongoDB's work, as work_bytes() counts it. */
    int64_t requests; /* Puts and gets. Deletes are sent in batches, and are free on S3. */
};

/* By point. */
static struct bill *bills_of(const struct sweep *sweep, const struct workload *workloads,
                             size_t count)
{
    struct bill *bills = arena_array(sweep->arena, struct bill, sweep_point_count(sweep));
    for (const struct workload *workload = workloads; workload < workloads + count; workload++)
        for (size_t i = 0; i < sweep_point_count(sweep); i++)
            vector_each (figures, &workload->points[i].counted.instances) {
                bills[i].bytes += work_bytes(&figures->costs, &sweep->charges);
                bills[i].requests += figures->objects.puts + figures->objects.gets;
            }
    return bills;
}

bool sweep_has_objects(const struct sweep *sweep)
{
    struct bill *bills = bills_of(sweep, sweep->workloads.items, sweep->workloads.count);
    for (size_t i = 0; i < sweep_point_count(sweep); i++)
        if (bills[i].requests) return true;
    return false;
}

static bool beats(struct bill a, struct bill b)
{
    return a.bytes <= b.bytes && a.requests <= b.requests &&
           (a.bytes < b.bytes || a.requests < b.requests);
}

static bool is_beaten(const struct sweep *sweep, const struct bill *bills, size_t index)
{
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        if (beats(bills[i], bills[index])) return true;
    return false;
}

struct advice {
    const struct sweep *sweep;
    const struct point *points;
    const struct bill *bills;
    size_t lightest, quietest; /* The points with the least work, and the fewest requests. */
    struct buffer out;
};

static void find_ends(struct advice *advice)
{
    const struct bill *bills = advice->bills;
    for (size_t i = 0; i < sweep_baseline_index(advice->sweep); i++) {
        if (bills[i].bytes < bills[advice->lightest].bytes ||
            beats(bills[i], bills[advice->lightest]))
            advice->lightest = i;
        if (bills[i].requests < bills[advice->quietest].requests ||
            beats(bills[i], bills[advice->quietest]))
            advice->quietest = i;
    }
}

/* Appends "chunk_bytes=64k (1.5M of work, 20 requests)". */
static void write_point(struct advice *advice, const char *before, size_t index, const char *after)
{
    struct bill bill = advice->bills[index];
    buffer_format(&advice->out, "%s%s (%s of work, %" PRId64 " request%s)%s", before,
                  point_label(advice->sweep, &advice->points[index]),
                  shown_bytes(advice->sweep->arena, bill.bytes).data, bill.requests,
                  plural(bill.requests), after);
}

/* On the way from the lightest point to the quietest, the shares that a point has gone. */
struct shares {
    double requests_saved, bytes_added;
};

static struct shares shares_of(const struct advice *advice, size_t index)
{
    struct bill from = advice->bills[advice->lightest], to = advice->bills[advice->quietest];
    struct bill bill = advice->bills[index];
    return (struct shares){(double)(from.requests - bill.requests) /
                               (double)(from.requests - to.requests),
                           (double)(bill.bytes - from.bytes) / (double)(to.bytes - from.bytes)};
}

/* The bargain is the point whose saving is furthest ahead of its cost, if any is clearly ahead. */
static void write_trade(struct advice *advice)
{
    size_t bargain = advice->lightest;
    double best_lead = 0.05;
    for (size_t i = 0; i < sweep_baseline_index(advice->sweep); i++) {
        struct shares shares = shares_of(advice, i);
        if (shares.requests_saved - shares.bytes_added <= best_lead) continue;
        best_lead = shares.requests_saved - shares.bytes_added;
        bargain = i;
    }
    if (bargain == advice->lightest) {
        buffer_string(&advice->out, "Choose by your prices: no value is a bargain.");
    } else {
        struct shares shares = shares_of(advice, bargain);
        write_point(advice, "The best bargain is ", bargain, ".");
        buffer_format(&advice->out,
                      " Between the two ends, it saves %.0f%% of the requests for %.0f%% of the "
                      "extra work.",
                      100 * shares.requests_saved, 100 * shares.bytes_added);
    }
    write_point(advice, " MongoDB does least at ", advice->lightest, ".");
    write_point(advice, " Requests are fewest at ", advice->quietest, ".");
    struct bill from = advice->bills[advice->lightest], to = advice->bills[advice->quietest];
    int64_t rate = (to.bytes - from.bytes) / (from.requests - to.requests);
    buffer_format(
        &advice->out,
        " Of those two, the second is cheaper if a request costs you more than writing %s bytes to "
        "MongoDB.",
        shown_bytes(advice->sweep->arena, rate).data);
}

/* For a point that is best on both counts. */
static void write_edges(struct advice *advice)
{
    const struct sweep *sweep = advice->sweep;
    size_t best = advice->lightest;
    for (size_t i = 0; i < sweep->axis_count; i++) {
        const struct axis *axis = &sweep->axes[i];
        size_t last = axis->values.count - 1;
        int64_t value = advice->points[best].values[i];
        bool is_lowest = value == axis_value_at(axis, 0) && value > axis->knob->least;
        bool is_highest = value == axis_value_at(axis, last) && value < axis->knob->most;
        if (last == 0 || axis->knob->kind == KNOB_CHOICE || !(is_lowest || is_highest)) continue;
        bool has_levelled_off = false;
        for (size_t other = 0; other < sweep_baseline_index(sweep); other++)
            has_levelled_off |= advice->points[other].values[i] != value &&
                                !beats(advice->bills[best], advice->bills[other]);
        if (!has_levelled_off) axis_write_edge(&advice->out, axis, is_lowest ? -1 : 1);
    }
}

static void write_default(struct advice *advice)
{
    const struct sweep *sweep = advice->sweep;
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        if (point_default_count(sweep, &advice->points[i]) == sweep->axis_count)
            write_point(advice, " The default is ", i, ".");
}

static struct text advice_on(const struct sweep *sweep, const struct workload *workloads,
                             size_t count)
{
    struct advice advice = {sweep, workloads->points, bills_of(sweep, workloads, count),
                            .out.arena = sweep->arena};
    find_ends(&advice);
    struct bill least = advice.bills[advice.lightest];
    bool differs = false;
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        differs |= memcmp(&advice.bills[i], &least, sizeof least) != 0;

    if (!differs) {
        write_point(&advice, "There is nothing to choose: every value costs the same as ",
                    advice.lightest, ".");
    } else if (least.requests == advice.bills[advice.quietest].requests) {
        write_point(&advice, "Choose ", advice.lightest, ": no value does better on either count.");
        write_edges(&advice);
    } else {
        write_trade(&advice);
    }
    if (differs) write_default(&advice);
    if (count > 1) buffer_format(&advice.out, " These are totals of all %zu workloads.", count);
    if (count == 1 && workload_has_instances(workloads))
        lag_write_advice(&advice.out, sweep, workloads);
    return buffer_text(&advice.out);
}

static void advise(struct sweep *sweep)
{
    vector_each (workload, &sweep->workloads) workload->advice = advice_on(sweep, workload, 1);
    sweep->answer = advice_on(sweep, sweep->workloads.items, sweep->workloads.count);
    sweep->rule = text_format(
        sweep->arena,
        "Rule: MongoDB's work is set against the puts and gets of objects, and neither is given a "
        "price. Work is counted as %s.%s",
        charges_spelling(&sweep->charges, sweep->arena).data,
        sweep->repeats && !sweep->checkout
            ? " No timing is shown, as only the real service takes objects out of MongoDB."
            : "");
}

/* The framed cells are those that no other beats on both counts. */
static void plot_grid(struct buffer *out, const struct sweep *sweep, const struct bill *bills,
                      bool of_requests)
{
    struct heat_cell *cells = arena_array(sweep->arena, struct heat_cell, sweep_point_count(sweep));
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++) {
        int64_t value = of_requests ? bills[i].requests : bills[i].bytes;
        struct text label = of_requests ? text_format(sweep->arena, "%" PRId64, value)
                                        : shown_bytes(sweep->arena, value);
        cells[i] = (struct heat_cell){(double)value + 1, label.data, !is_beaten(sweep, bills, i)};
    }
    struct text title = text_format(sweep->arena, "%s; framed cells are unbeaten",
                                    of_requests ? "Object requests" : "Work on MongoDB");
    plot_heat_map(out, sweep, title.data, cells, 1.5);
}

static void plot_summary(struct buffer *out, const struct sweep *sweep)
{
    if (sweep_is_grid(sweep)) {
        plot_grid(out, sweep, bills_of(sweep, sweep->workloads.items, sweep->workloads.count),
                  false);
        return;
    }
    struct panel panels[] = {{.y_label = "work (MiB)"}, {.y_label = "object puts and gets"}};
    vector_each (workload, &sweep->workloads) {
        const char *name = plain_name(sweep->arena, workload->name);
        panel_add_column(&panels[0], sweep, workload, TABLE_COSTS, "work_bytes", (struct text){0},
                         name, 1 << 20);
        panel_add_column(&panels[1], sweep, workload, TABLE_OBJECTS, "object_requests",
                         (struct text){0}, name, 1);
    }
    plot_panels(out, sweep, "Work on MongoDB against object requests", panels, COUNT_OF(panels));
}

static void plot_workload(struct buffer *out, const struct sweep *sweep,
                          const struct workload *workload)
{
    if (sweep_is_grid(sweep)) plot_grid(out, sweep, bills_of(sweep, workload, 1), true);
}

const struct report_kind object_report = {advise, plot_summary, plot_workload,
                                          1U << TABLE_OBJECTS | 1U << TABLE_LAG};
