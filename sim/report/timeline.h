/* A run as one HTML page, with no script: a lane for each actor, the buckets after each write, lag
 * over time, and the failing step. */
#ifndef SIM_REPORT_TIMELINE_H
#define SIM_REPORT_TIMELINE_H

#include "sim/run/run.h"

struct timeline;

struct timeline *timeline_new(void);
void timeline_free(struct timeline *timeline); /* Accepts null. */

/* Put both in the options of one run. */
struct row_sink *timeline_sink(struct timeline *timeline);
struct listener *timeline_listener(struct timeline *timeline);

/* `report` is the run's outcome as text. */
void timeline_write(struct timeline *timeline, const char *file, const struct run_outcome *outcome,
                    struct text report, struct buffer *out);

#endif
