#include "sim/report/escape.h"
#include "sim/tools/sweep/output.h"
#include "sim/tools/sweep/table.h"

static const char STYLE[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:#222;max-width:64em;margin:2em auto;"
    "padding:0 1em}"
    "table{border-collapse:collapse;margin:1em 0;font-variant-numeric:tabular-nums}"
    "caption{text-align:left;color:#555}"
    "th,td{padding:.1em .7em;text-align:right;white-space:nowrap;border-bottom:1px solid #ddd}"
    "th{white-space:normal;vertical-align:bottom}"
    "svg{max-width:100%;height:auto}"
    ".answer{font-size:1.35em;font-weight:600;margin:0}"
    ".advice p{margin:.2em 0}"
    ".small{color:#555}"
    "summary{cursor:pointer;color:#0072b2}"
    "details{overflow-x:auto}"
    ".advice{border-left:4px solid #0072b2;padding-left:1em}";

static void write_element(struct buffer *out, const char *open, struct text text, const char *close)
{
    if (text.size == 0) return;
    buffer_string(out, open);
    escape_markup(out, text);
    buffer_string(out, close);
}

/* A sentence to a line. The first is what a reader in a hurry needs. */
static void write_advice(struct buffer *out, struct text advice, const char *open_first)
{
    buffer_string(out, "<div class=\"advice\">\n");
    for (size_t start = 0, end = 0; start < advice.size; start = end + 1) {
        for (end = start + 1; end < advice.size; end++)
            if (advice.data[end - 1] == '.' && advice.data[end] == ' ') break;
        write_element(out, start ? "<p>" : open_first, text_slice(advice, start, end), "</p>\n");
    }
    buffer_string(out, "</div>\n");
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
    if (sweep->workloads.count > 1) write_advice(out, workload->advice, "<p>");
    write_element(out, "<p>", workload->note, "</p>\n");
    buffer_format(out, "<details%s><summary>Figures, in profile %s</summary>\n",
                  sweep->workloads.count > 1 ? "" : " open",
                  profile_name(workload->points[0].counted.profile));
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++) {
        struct table table = table_of(sweep, workload, kind);
        if (table.rows.count && table_is_shown(sweep, kind)) write_table(out, sweep, &table);
    }
    write_plot(out, workload->plot);
    buffer_string(out, "</details>\n");
}

static void write_terms(struct buffer *out, const struct sweep *sweep)
{
    buffer_string(out, "<p class=\"small\">");
    for (size_t i = 0; i < sweep->axis_count; i++) {
        write_element(out, "<code>", text_of(sweep->axes[i].name), "</code>: ");
        write_element(out, "", text_of(sweep->axes[i].knob->summary), ". ");
    }
    if (table_is_shown(sweep, TABLE_COSTS)) {
        write_element(out, "", baseline_meaning(sweep), " ");
        buffer_string(out, "<em>Rewritten</em> is what compaction wrote, and <em>in vain</em> what "
                           "reads fetched outside the range asked for. Sizes are in powers of "
                           "1,024.");
    }
    buffer_string(out, "</p>\n");
}

void sweep_write_html(struct buffer *out, const struct sweep *sweep, struct text note)
{
    struct text subject = text_of(sweep_subject(sweep));
    buffer_string(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                       "<meta name=\"viewport\" content=\"width=device-width\">\n");
    write_element(out, "<title>Sweep of ", subject, "</title>\n");
    buffer_format(out, "<style>%s</style>\n</head>\n<body>\n", STYLE);
    write_element(out, "<h1>Sweep of ", subject, "</h1>\n");
    write_advice(out, sweep->answer, "<p class=\"answer\">");
    write_element(out, "<p>", note, "</p>\n");
    write_plot(out, sweep->summary_plot);
    write_element(out, "<p class=\"small\">", sweep->rule, "</p>\n");
    vector_each (workload, &sweep->workloads) write_workload(out, sweep, workload);
    write_terms(out, sweep);
    buffer_string(out, "</body>\n</html>\n");
}
