#include "sim/tools/sweep/manifest.h"
#include "sim/tools/sweep/output.h"
#include "sim/tools/sweep/plot.h"
#include "sim/tools/sweep/report_kind.h"

struct saving {
    struct sweep *sweep;
    struct manifest manifest;
    struct text *note;
    struct buffer contents;
    struct error *error;
};

static const char *name_of(const struct sweep *sweep, const char *stem, const char *ending)
{
    return text_format(sweep->arena, "%s%s", stem, ending).data;
}

static const char *plot_stem(const struct sweep *sweep, const struct workload *workload)
{
    return name_of(sweep, "costs-", plain_name(sweep->arena, workload->name));
}

enum status sweep_check_folder(const struct sweep *sweep, const char *folder, struct error *error)
{
    VECTOR(const char *) names = {.arena = sweep->arena};
    vector_push(&names, "report.html");
    vector_push(&names, "costs.csv");
    vector_push(&names, "summary.gnuplot");
    vector_push(&names, "summary.svg");
    if (sweep->repeats) vector_push(&names, "timings.csv");
    vector_each (workload, &sweep->workloads) {
        vector_push(&names, name_of(sweep, plot_stem(sweep, workload), ".gnuplot"));
        vector_push(&names, name_of(sweep, plot_stem(sweep, workload), ".svg"));
        if (workload->is_extracted) vector_push(&names, workload->scenario.file);
    }

    struct manifest manifest;
    enum status status = manifest_load(&manifest, folder, sweep->arena, error);
    vector_each (name, &names)
        if (status == STATUS_OK) status = manifest_check(&manifest, *name, error);
    return status;
}

/* Saves what has been written to `contents`, and empties that. */
static enum status save(struct saving *saving, const char *name)
{
    enum status status =
        manifest_write(&saving->manifest, name, buffer_text(&saving->contents), saving->error);
    saving->contents.size = 0;
    return status;
}

/* The script is kept, for whoever wants the plot in another style. */
static enum status save_plot(struct saving *saving, const char *stem, struct text *svg)
{
    struct manifest *manifest = &saving->manifest;
    const char *script = name_of(saving->sweep, stem, ".gnuplot");
    const char *picture = name_of(saving->sweep, stem, ".svg");
    if (saving->contents.size) {
        enum status status = save(saving, script);
        if (status != STATUS_OK) return status;
        *svg = gnuplot_run(manifest_path(manifest, script), saving->sweep->arena, saving->note);
    } else {
        manifest_delete(manifest, script);
    }
    if (svg->data) return manifest_write(manifest, picture, *svg, saving->error);
    manifest_delete(manifest, picture); /* A stale plot would pass for this sweep's. */
    return STATUS_OK;
}

static enum status save_workload(struct saving *saving, struct workload *workload)
{
    const struct report_kind *report = saving->sweep->report;
    if (report->plot_workload) report->plot_workload(&saving->contents, saving->sweep, workload);
    enum status status = save_plot(saving, plot_stem(saving->sweep, workload), &workload->plot);
    if (status != STATUS_OK || !workload->is_extracted) return status;
    return manifest_write(&saving->manifest, workload->scenario.file, workload->scenario.text,
                          saving->error);
}

static enum status save_all(struct saving *saving)
{
    struct sweep *sweep = saving->sweep;
    sweep_write_csv(&saving->contents, sweep, false);
    enum status status = save(saving, "costs.csv");
    if (status == STATUS_OK && sweep->repeats) {
        sweep_write_csv(&saving->contents, sweep, true);
        status = save(saving, "timings.csv");
    } else if (status == STATUS_OK) {
        /* An earlier sweep's timings would pass for this one's. */
        manifest_delete(&saving->manifest, "timings.csv");
    }
    for (size_t i = 0; i < sweep->workloads.count && status == STATUS_OK; i++)
        status = save_workload(saving, &sweep->workloads.items[i]);
    if (status != STATUS_OK) return status;

    sweep->report->plot_summary(&saving->contents, sweep);
    status = save_plot(saving, "summary", &sweep->summary_plot);
    if (status != STATUS_OK) return status;
    sweep_write_html(&saving->contents, sweep, *saving->note);
    return save(saving, "report.html");
}

enum status sweep_save(struct sweep *sweep, const char *folder, struct text *note,
                       struct error *error)
{
    struct saving saving = {sweep, .note = note, .contents.arena = sweep->arena, .error = error};
    *note = TEXT("");
    enum status status = manifest_load(&saving.manifest, folder, sweep->arena, error);
    if (status != STATUS_OK) return status;
    status = save_all(&saving);
    if (status == STATUS_OK) return manifest_save(&saving.manifest, error);
    /* Record the files written before the failure, or the next sweep would refuse to replace them.
     */
    if (saving.manifest.digests.count) manifest_save(&saving.manifest, &(struct error){0});
    return status;
}
