/* Writes a finished sweep as text, JSON, CSV, HTML and plots. */
#ifndef SIM_TOOLS_SWEEP_OUTPUT_H
#define SIM_TOOLS_SWEEP_OUTPUT_H

#include "sim/tools/sweep/sweep.h"

void sweep_write_text(struct buffer *out, const struct sweep *sweep);
void sweep_write_json(struct buffer *out, const struct sweep *sweep);
/* Writes the timings and sizes from MongoDB if `of_server`, and else the counted costs and lag. */
void sweep_write_csv(struct buffer *out, const struct sweep *sweep, bool of_server);
/* One page that needs no other file. `note` may be empty. */
void sweep_write_html(struct buffer *out, const struct sweep *sweep, struct text note);

/* Bad input if saving would replace a file that no sweep wrote, or that has been edited since. */
enum status sweep_check_folder(const struct sweep *sweep, const char *folder, struct error *error);
/* Writes the CSV files, the plots and report.html into a folder that exists. If there can be no
 * plots, `note` says why and the rest is still written. */
enum status sweep_save(struct sweep *sweep, const char *folder, struct text *note,
                       struct error *error);

/* Runs gnuplot on a script. Gives no value if that fails, and then `trouble` says why. */
struct text gnuplot_run(const char *script_path, struct arena *arena, struct text *trouble);

#endif
