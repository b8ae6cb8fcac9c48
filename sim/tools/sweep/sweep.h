/* Running workloads once for each value of a knob, and saying which value is best. */
#ifndef SIM_TOOLS_SWEEP_SWEEP_H
#define SIM_TOOLS_SWEEP_SWEEP_H

#include "sim/host/terminal.h"
#include "sim/tools/sweep/measure.h"

enum { SWEEP_MAX_VALUES = 64, SWEEP_MAX_REPEATS = 100 };

/* A workload at one value, or at the baseline of one op per document. */
struct point {
    int64_t value;
    bool is_baseline;
    struct measurement counted;
    struct spread timings[TIMINGS]; /* On MongoDB only. */
    double against_best;            /* Its cost divided by that of the best value. */
};

struct workload {
    struct text name;
    struct text note; /* A caveat for the report; may be empty. */
    struct scenario scenario;
    bool is_extracted;    /* Made from a dump, and so saved with the report. */
    struct point *points; /* One for each value, and then the baseline. */
    struct text advice;
    struct text plot; /* SVG; no value if there is none. */
};

struct sweep {
    struct arena *arena;
    const struct knob *knob;
    VECTOR(int64_t) values;   /* As given. */
    VECTOR(size_t) ascending; /* Indexes into the values. */
    VECTOR(struct workload) workloads;
    struct measuring how;
    struct progress progress;
    size_t runs_begun;
    int64_t repeats; /* Of timed runs; 0 unless the backend is MongoDB. */

    struct text recommendation;
    struct text summary_plot;

    /* After a failed run: its outcome, workload and point. */
    struct run_outcome failure;
    const struct workload *failed_workload;
    const struct point *failed_point;
};

/* `vary` is "KNOB=A,B,..." or null; `backend` may be null. Add workloads next. */
enum status sweep_begin(struct sweep *sweep, const char *vary, const char *backend,
                        struct arena *arena, struct error *error);

/* A scenario file, or else the stock workload of that name. Null adds the five that are about the
 * threshold. */
enum status sweep_add_workload(struct sweep *sweep, const char *name, struct error *error);
enum status sweep_add_dump(struct sweep *sweep, const char *source, const char *database,
                           struct error *error);
enum status stock_workload(const char *name, struct arena *arena, struct scenario *scenario,
                           struct error *error);

/* Measures everything, and then advises. */
enum status sweep_run(struct sweep *sweep, struct error *error);

/* The counted costs as one figure: bytes written, plus bytes read, plus WORK_PER_DOCUMENT for each
 * bucket document that a storage call handles. */
enum { WORK_PER_DOCUMENT = 1024 };
int64_t work_bytes(const struct costs *costs);

/* Fills in each point's `against_best`, each workload's advice, and the recommendation. */
void sweep_advise(struct sweep *sweep);

/* The value at `place` in ascending order. */
static inline int64_t sweep_value_at(const struct sweep *sweep, size_t place)
{
    return sweep->values.items[sweep->ascending.items[place]];
}

static inline bool sweep_is_of_threshold(const struct sweep *sweep)
{
    return strcmp(sweep->knob->name, "chunk_bytes") == 0;
}

/* These two are for a sweep that has run. */
static inline bool workload_has_instances(const struct workload *workload)
{
    return workload->points[0].counted.instances.items[0].instance.data != NULL;
}

/* If the workload declares instances and the knob is not chunk_bytes, the report is about lag
 * rather than cost. */
static inline bool sweep_is_of_lag(const struct sweep *sweep)
{
    return workload_has_instances(sweep->workloads.items) && !sweep_is_of_threshold(sweep);
}

static inline size_t sweep_point_count(const struct sweep *sweep)
{
    return sweep->values.count + 1;
}

/* A value as a user would give it: 64k, 500ms, mongodb. */
const char *sweep_spelling(const struct sweep *sweep, int64_t value);
/* "chunk_bytes=64k", or "one op per document". */
const char *point_label(const struct sweep *sweep, const struct point *point);
struct text baseline_meaning(const struct sweep *sweep); /* Whole sentences. */

#endif
