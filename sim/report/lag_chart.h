/* Each instance's lag over virtual time, as SVG. */
#ifndef SIM_REPORT_LAG_CHART_H
#define SIM_REPORT_LAG_CHART_H

#include "sim/world/world.h"

struct lag_point {
    int64_t time_ms, lag_ms;
};

struct lag_curve {
    struct text name;
    int64_t lsn;       /* Every change before this LSN is visible. */
    int64_t oldest_ms; /* When the oldest invisible row was written, or 0 if there is none. */
    VECTOR(struct lag_point) points;
};

/* Zeroed, it is ready for use. */
struct lag_chart {
    struct arena arena;
    VECTOR(struct lag_curve) curves;
    int64_t now_ms;
};

/* Call whenever the world may have changed. */
void lag_chart_sample(struct lag_chart *chart, const struct world *world);
/* Writes nothing unless some instance has run by itself. */
void lag_chart_write(struct lag_chart *chart, struct buffer *out);
void lag_chart_free(struct lag_chart *chart);

#endif
