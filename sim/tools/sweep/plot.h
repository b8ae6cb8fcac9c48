/* The parts of a sweep's gnuplot scripts. A script holds its own data, and prints an SVG. */
#ifndef SIM_TOOLS_SWEEP_PLOT_H
#define SIM_TOOLS_SWEEP_PLOT_H

#include "sim/tools/sweep/table.h"

/* The width of a character at the plots' font size, with some to spare. */
enum { PLOT_CHARACTER_PIXELS = 8 };

/* A user's name cut down to letters, digits, dashes and underscores, so that it means nothing to
 * gnuplot or to the file system. */
const char *plain_name(struct arena *arena, struct text name);
/* The axis's name, made as safe. */
const char *plot_axis_name(const struct sweep *sweep, const struct axis *axis);

/* Begins a script. */
void plot_begin(struct buffer *out, int width, int height);
/* The colour and mark of a series: "lw 2 pt 5 ps 0.6 lc rgb '#0072b2'". */
void plot_series_style(struct buffer *out, size_t index);

struct series {
    const char *title; /* Safe for gnuplot. */
    double *values;    /* By point; a negative one is missing. */
};

/* Lines over the values of a sweep's one knob. */
struct panel {
    const char *y_label;
    bool is_logarithmic, shows_baseline;
    bool is_ratio; /* Values are ratios to the best, so the axis starts at 1. */
    VECTOR(struct series) series;
};

/* Adds a column, in this unit: summed over all instances, or of `instance` if that has a value. */
void panel_add_column(struct panel *panel, const struct sweep *sweep,
                      const struct workload *workload, enum table_kind kind, const char *column,
                      struct text instance, const char *title, double unit);
/* Each instance's highest lag. */
struct panel lag_panel(const struct sweep *sweep, const struct workload *workload);

/* A whole script, with the panels two abreast. It leaves out those with nothing above zero, and
 * writes nothing if none is left. `title` must be safe for gnuplot. */
void plot_panels(struct buffer *out, const struct sweep *sweep, const char *title,
                 const struct panel *panels, size_t count);

/* A whole script with each instance's lag at each commit, for the points of one line. It writes
 * nothing if no row became visible. */
void plot_lag_over_time(struct buffer *out, const struct sweep *sweep, size_t line);

struct heat_cell {
    double value; /* Decides the colour, on a logarithmic scale. A negative one is left blank. */
    const char *label;
    bool is_marked; /* It is framed. */
};

/* A whole script for a sweep of two knobs. The cells are by point. All texts must be safe for
 * gnuplot. Values less than `least_span` times the lowest do not reach the darkest colour. */
void plot_heat_map(struct buffer *out, const struct sweep *sweep, const char *title,
                   const struct heat_cell *cells, double least_span);

#endif
