#include "sim/report/escape.h"
#include "sim/tools/sweep/output.h"
#include "sim/tools/sweep/table.h"

static const char STYLE[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:#222;max-width:64em;margin:2em auto;"
    "padding:0 1em}"
    "table{border-collapse:collapse;margin:1em 0;font-variant-numeric:tabular-nums}"
    "caption{text-align:left;color:#555}"
    "th,td{padding:.1em .7em;text-align:right;border-bottom:1px solid #ddd}"
    "svg{max-width:100%;height:auto}"
    ".advice{border-left:4px solid #0072b2;padding-left:1em}";

static void write_element(struct buffer *out, const char *open, struct text text, const char *close)
{
    if (text.size == 0) return;
    buffer_string(out, open);
    escape_markup(out, text);
    buffer_string(out, close);
}

/* Inlines gnuplot's SVG from its root element on. It needs no escaping, as users' names went
 * through plain_name(). */
static void write_plot(struct buffer *out, struct text svg)
{
    const char *root = svg.data ? strstr(svg.data, "<svg") : NULL;
    if (root) buffer_string(out, root);
}

static void write_table(struct buffer *out, const struct sweep *sweep, const struct table *table)
{
    struct grid grid = table_grid(sweep, table);
    buffer_format(out, "<table><caption>%s</caption>\n", table->title);
    for (size_t row = 0; row < grid.height; row++) {
        buffer_string(out, "<tr>");
        for (size_t column = 0; column < grid.width; column++)
            write_element(out, row ? "<td>" : "<th>", grid.cells[row * grid.width + column],
                          row ? "</td>" : "</th>");
        buffer_string(out, "</tr>\n");
    }
    buffer_string(out, "</table>\n");
}

static void write_workload(struct buffer *out, const struct sweep *sweep,
                           const struct workload *workload)
{
    write_element(out, "<h2>", workload->name, "</h2>\n");
    buffer_format(out, "<p>Profile %s.", profile_name(workload->points[0].counted.profile));
    write_element(out, " ", workload->note, "");
    buffer_string(out, "</p>\n");
    if (sweep->workloads.count > 1)
        write_element(out, "<p class=\"advice\">", workload->advice, "</p>\n");
    write_plot(out, workload->plot);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        struct table table = table_of(sweep, workload, kind);
        if (table.rows.count) write_table(out, sweep, &table);
    }
}

void sweep_write_html(struct buffer *out, const struct sweep *sweep, struct text note)
{
    buffer_format(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<title>Sweep of %s</title>\n<style>%s</style>\n</head>\n<body>\n"
                  "<h1>Sweep of %s</h1>\n",
                  sweep->knob->name, STYLE, sweep->knob->name);
    write_element(out, "<p>", text_of(sweep->knob->summary), ".</p>\n");
    write_element(out, "<p class=\"advice\">", sweep->recommendation, "</p>\n");
    write_element(out, "<p>", note, "</p>\n");
    write_plot(out, sweep->summary_plot);
    write_element(out, "<p>", baseline_meaning(sweep), " ");
    buffer_string(out, "<em>Rewritten</em> is what compaction wrote, and "
                       "<em>in vain</em> what reads fetched outside the range asked for. Sizes are "
                       "in powers of 1,024.</p>\n");
    vector_each (workload, &sweep->workloads) write_workload(out, sweep, workload);
    buffer_string(out, "</body>\n</html>\n");
}
