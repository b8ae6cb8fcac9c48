/* The plot of a sweep of two knobs: a cell for each pair of values, the first knob's across. */
#include <math.h>

#include "core/base/number.h"
#include "sim/tools/sweep/plot.h"

enum { ROW_PIXELS = 36, LEAST_WIDTH = 640, SIDE_PIXELS = 60, ABOVE_AND_BELOW_PIXELS = 130 };

static size_t longest_spelling(const struct axis *axis)
{
    size_t longest = 0;
    vector_each (value, &axis->values)
        longest = max_size(longest, strlen(axis_spelling(axis, *value)));
    return longest;
}

/* The picture grows with the grid, so that no label runs into the next. */
static void write_canvas(struct buffer *out, const struct sweep *sweep,
                         const struct heat_cell *cells)
{
    size_t longest = longest_spelling(&sweep->axes[0]);
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++)
        longest = max_size(longest, strlen(cells[i].label));
    size_t characters =
        (longest + 2) * sweep->axes[0].values.count + longest_spelling(&sweep->axes[1]);
    size_t width = max_size(LEAST_WIDTH, characters * PLOT_CHARACTER_PIXELS + SIDE_PIXELS);
    size_t height = max_size(sweep_line_count(sweep), 4) * ROW_PIXELS + ABOVE_AND_BELOW_PIXELS;
    plot_begin(out, (int)width, (int)height);
    buffer_string(out, "unset key\nunset grid\nunset border\nunset colorbox\nset bmargin 4\n");
}

static void write_axis(struct buffer *out, const struct sweep *sweep, const struct axis *axis,
                       char letter)
{
    buffer_format(out, "set %clabel '%s'\nset %crange [-0.5:%zu.5]\nset %ctics scale 0 (", letter,
                  plot_axis_name(sweep, axis), letter, axis->values.count - 1, letter);
    for (size_t place = 0; place < axis->values.count; place++)
        buffer_format(out, "%s'%s' %zu", place ? ", " : "", axis_spelling_at(axis, place), place);
    buffer_string(out, ")\n");
}

void plot_heat_map(struct buffer *out, const struct sweep *sweep, const char *title,
                   const struct heat_cell *cells, double least_span)
{
    double least = INFINITY, most = 0;
    for (size_t i = 0; i < sweep_baseline_index(sweep); i++) {
        if (cells[i].value > 0) least = fmin(least, cells[i].value);
        most = fmax(most, cells[i].value);
    }
    double span = fmax(most / least, least_span);

    write_canvas(out, sweep, cells);
    write_axis(out, sweep, &sweep->axes[0], 'x');
    write_axis(out, sweep, &sweep->axes[1], 'y');
    /* Black text can be read on all of these colours. */
    buffer_format(out,
                  "set title '%s'\nset cbrange [0:1]\n"
                  "set palette defined (0 '#fff7e6', 0.5 '#fdbb6d', 1 '#e8613c')\n$cells << END\n",
                  title);
    for (size_t line = 0; line < sweep_line_count(sweep); line++) {
        for (size_t place = 0; place < sweep->axes[0].values.count; place++) {
            const struct heat_cell *cell = &cells[sweep_index_at(sweep, place, line)];
            double shade = cell->value > 0 ? log(cell->value / least) / log(span) : 0;
            buffer_format(out, "%zu %zu %g %d \"%s\"\n", place, line, cell->value < 0 ? -1 : shade,
                          cell->is_marked, cell->label);
        }
    }
    buffer_string(out,
                  "END\nplot $cells using 1:($3 < 0 ? NaN : $2):(0.49):(0.48):3 with "
                  "boxxyerror fs solid noborder lc palette, \\\n"
                  "  $cells using 1:($4 > 0 ? $2 : NaN):(0.47):(0.44) with boxxyerror fs empty "
                  "lw 2 lc rgb '#0072b2', \\\n"
                  "  $cells using 1:2:5 with labels\n");
}
