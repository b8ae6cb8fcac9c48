#include <unistd.h>

#include "sim/host/files.h"
#include "sim/sweep/output.h"
#include "sim/sweep/plot.h"

struct saving {
    struct sweep *sweep;
    const char *folder;
    struct text *note;
    struct buffer contents;
    struct error *error;
};

static const char *path_of(const struct saving *saving, const char *name, const char *ending)
{
    return text_format(saving->sweep->arena, "%s/%s%s", saving->folder, name, ending).data;
}

/* Saves what has been written to `contents`, and empties that. */
static enum status save(struct saving *saving, const char *path)
{
    enum status status = file_write(path, buffer_text(&saving->contents), saving->error);
    saving->contents.size = 0;
    return status;
}

/* The script is kept, for whoever wants the plot in another style. */
static enum status save_plot(struct saving *saving, const char *name, struct text *svg)
{
    const char *script = path_of(saving, name, ".gnuplot"),
               *picture = path_of(saving, name, ".svg");
    enum status status = save(saving, script);
    if (status != STATUS_OK) return status;
    *svg = gnuplot_run(script, saving->sweep->arena, saving->note);
    if (svg->data) return file_write(picture, *svg, saving->error);
    unlink(picture); /* That of an earlier sweep would pass for this one's. */
    return STATUS_OK;
}

static enum status save_workload(struct saving *saving, struct workload *workload)
{
    struct arena *arena = saving->sweep->arena;
    const char *name = text_format(arena, "costs-%s", plain_name(arena, workload->name)).data;
    plot_workload(&saving->contents, saving->sweep, workload);
    enum status status = save_plot(saving, name, &workload->plot);
    if (status != STATUS_OK || !workload->is_extracted) return status;
    return file_write(path_of(saving, workload->scenario.file, ""), workload->scenario.text,
                      saving->error);
}

enum status sweep_save(struct sweep *sweep, const char *folder, struct text *note,
                       struct error *error)
{
    struct saving saving = {sweep, folder, note, {.arena = sweep->arena}, error};
    *note = TEXT("");
    sweep_write_csv(&saving.contents, sweep, false);
    enum status status = save(&saving, path_of(&saving, "costs", ".csv"));
    if (status == STATUS_OK && sweep->repeats) {
        sweep_write_csv(&saving.contents, sweep, true);
        status = save(&saving, path_of(&saving, "timings", ".csv"));
    } else if (status == STATUS_OK) {
        unlink(path_of(&saving, "timings", ".csv")); /* An earlier sweep's would pass for ours. */
    }
    for (size_t i = 0; i < sweep->workloads.count && status == STATUS_OK; i++)
        status = save_workload(&saving, &sweep->workloads.items[i]);
    if (status != STATUS_OK) return status;

    plot_summary(&saving.contents, sweep);
    status = save_plot(&saving, "summary", &sweep->summary_plot);
    if (status != STATUS_OK) return status;
    sweep_write_html(&saving.contents, sweep, *note);
    return save(&saving, path_of(&saving, "report", ".html"));
}
