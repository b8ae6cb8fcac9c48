/* gnuplot scripts for a sweep, each with its data in it. They print an SVG. */
#ifndef SIM_TOOLS_SWEEP_PLOT_H
#define SIM_TOOLS_SWEEP_PLOT_H

#include "sim/tools/sweep/sweep.h"

/* Each workload's cost against its best value; or in a sweep of lag, each instance's. */
void plot_summary(struct buffer *out, const struct sweep *sweep);
/* Documents and bytes; and if there are any, lag and the server's figures. */
void plot_workload(struct buffer *out, const struct sweep *sweep, const struct workload *workload);

/* A user's name cut down to letters, digits, dashes and underscores, so that it means nothing to
 * gnuplot or to the file system. */
const char *plain_name(struct arena *arena, struct text name);

/* Runs gnuplot on a script. Gives no value if that fails, and then `trouble` says why. */
struct text gnuplot_run(const char *script_path, struct arena *arena, struct text *trouble);

#endif
