/* Running workloads once for each value of one or two knobs, and saying which value is best. */
#ifndef SIM_TOOLS_SWEEP_SWEEP_H
#define SIM_TOOLS_SWEEP_SWEEP_H

#include "sim/host/terminal.h"
#include "sim/tools/sweep/axis.h"
#include "sim/tools/sweep/charges.h"
#include "sim/tools/sweep/measure.h"

enum { SWEEP_MAX_AXES = 2, SWEEP_MAX_REPEATS = 100 };

/* A workload at one value of each knob, or at the baseline of one op per document. */
struct point {
    int64_t values[SWEEP_MAX_AXES]; /* For the baseline, the first that were given. */
    bool is_baseline;
    struct measurement counted;
    struct spread timings[TIMINGS]; /* On MongoDB only. */
    double against_best;            /* Its cost divided by that of the best value. */
};

struct workload {
    struct text name;
    struct text note; /* A caveat for the report; may be empty. */
    struct scenario scenario;
    bool is_extracted; /* Made from a dump, and so saved with the report. */
    /* In the order of the values as given, the first knob's outermost, and then the baseline. */
    struct point *points;
    struct text advice;
    struct text plot; /* SVG; no value if there is none. */
};

/* What `--find-limit` seeks, and has found. */
struct limit {
    bool is_sought;
    int64_t max_lag_ms;
    bool is_found; /* Otherwise `value` is the lowest that the knob takes, and it breaks too. */
    int64_t value;
    bool is_open;   /* No higher value broke, as far as the knob or a run can go. */
    bool is_uneven; /* Some lower value broke. */
};

struct sweep {
    struct arena *arena;
    struct axis axes[SWEEP_MAX_AXES];
    size_t axis_count;
    struct limit limit;
    VECTOR(struct workload) workloads;
    struct measuring how;
    struct charges charges;
    struct progress progress;
    size_t runs_begun;
    int64_t repeats;      /* Of timed runs; 0 unless the backend is MongoDB. */
    const char *checkout; /* If not null, the timed runs are on the real service from there. */

    const struct report_kind *report; /* Chosen once the workloads have run. */
    struct text answer, rule;         /* Whole sentences: what to do, and how that was judged. */
    struct text summary_plot;

    /* After a failed run: its outcome, workload and point. */
    struct run_outcome failure;
    const struct workload *failed_workload;
    const struct point *failed_point;
};

/* `backend` may be null. Add one or two axes next, and then workloads. */
enum status sweep_begin(struct sweep *sweep, const char *backend, struct arena *arena,
                        struct error *error);
/* `vary` is as for axis_parse(). */
enum status sweep_add_axis(struct sweep *sweep, const char *vary, struct error *error);

/* A scenario file, or else the stock workload of that name. Null adds the five that are about the
 * threshold. */
enum status sweep_add_workload(struct sweep *sweep, const char *name, struct error *error);
enum status sweep_add_dump(struct sweep *sweep, const char *source, const char *database,
                           struct error *error);
enum status stock_workload(const char *name, struct arena *arena, struct scenario *scenario,
                           struct error *error);

/* Measures everything, and then advises. */
enum status sweep_run(struct sweep *sweep, struct error *error);

/* Runs the workload once, with the knobs at the point's values. The point need not be one of the
 * workload's own. A failure is noted in the sweep. */
enum status sweep_measure(struct sweep *sweep, const struct workload *workload,
                          const struct point *point, struct measuring how,
                          struct measurement *measurement);

static inline bool sweep_is_grid(const struct sweep *sweep) { return sweep->axis_count == 2; }

/* A line is the points along the first axis at one value of the second. Lines are numbered by that
 * value's place, and a sweep of one knob has the one line 0. */
static inline size_t sweep_line_count(const struct sweep *sweep)
{
    return sweep_is_grid(sweep) ? sweep->axes[1].values.count : 1;
}

/* The index among a workload's points. */
static inline size_t sweep_index_at(const struct sweep *sweep, size_t place, size_t line)
{
    return sweep->axes[0].ascending.items[place] * sweep_line_count(sweep) +
           (sweep_is_grid(sweep) ? sweep->axes[1].ascending.items[line] : 0);
}

/* Also the number of the other points. */
static inline size_t sweep_baseline_index(const struct sweep *sweep)
{
    return sweep->axes[0].values.count * sweep_line_count(sweep);
}

static inline size_t sweep_point_count(const struct sweep *sweep)
{
    return sweep_baseline_index(sweep) + 1;
}

static inline bool sweep_is_of_threshold(const struct sweep *sweep)
{
    return !sweep_is_grid(sweep) && axis_is_of(sweep->axes, "chunk_bytes");
}

static inline bool sweep_varies(const struct sweep *sweep, const char *knob)
{
    return axis_is_of(sweep->axes, knob) ||
           (sweep_is_grid(sweep) && axis_is_of(&sweep->axes[1], knob));
}

/* For a sweep that has run. */
static inline bool workload_has_instances(const struct workload *workload)
{
    return workload->points[0].counted.instances.items[0].instance.data != NULL;
}

/* "chunk_bytes", or "chunk_bytes and read_limit". */
const char *sweep_subject(const struct sweep *sweep);
/* "chunk_bytes=64k", "chunk_bytes=64k and read_limit=10", or "one op per document". */
const char *point_label(const struct sweep *sweep, const struct point *point);
struct text baseline_meaning(const struct sweep *sweep); /* Whole sentences. */

#endif
