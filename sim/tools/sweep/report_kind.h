/* A sweep answers one question, and its report shows only what bears on that. */
#ifndef SIM_TOOLS_SWEEP_REPORT_KIND_H
#define SIM_TOOLS_SWEEP_REPORT_KIND_H

#include "sim/tools/sweep/table.h"

struct report_kind {
    /* Fills in the sweep's `answer` and `rule`, and each workload's `advice`. */
    void (*advise)(struct sweep *sweep);
    /* These write a gnuplot script, or nothing if there is nothing to draw. The summary is the one
     * plot that stands under the answer. */
    void (*plot_summary)(struct buffer *out, const struct sweep *sweep);
    void (*plot_workload)(struct buffer *out, const struct sweep *sweep,
                          const struct workload *workload);
    /* The tables that people are shown, as bits by enum table_kind. JSON and CSV have them all. */
    unsigned tables;
};

/* Which value costs least? */
extern const struct report_kind cost_report;
/* Where does lag settle? */
extern const struct report_kind lag_report;
/* What does each value cost MongoDB, and how many object requests does it make? */
extern const struct report_kind object_report;

/* Whether any run made an object request. */
bool sweep_has_objects(const struct sweep *sweep);

/* Appends sentences on each instance of a workload that has some, each after a blank. */
void lag_write_advice(struct buffer *out, const struct sweep *sweep,
                      const struct workload *workload);

#endif
