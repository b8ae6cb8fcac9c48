#include "sim/tools/sweep/sweep.h"

#include "backends/mongodb/connection.h"
#include "backends/storage.h"
#include "sim/tools/sweep/find_limit.h"
#include "sim/tools/sweep/ranking.h"
#include "sim/tools/sweep/report_kind.h"

enum status sweep_begin(struct sweep *sweep, const char *backend, struct arena *arena,
                        struct error *error)
{
    *sweep = (struct sweep){.arena = arena,
                            .workloads.arena = arena,
                            .how = {.backend = backend, .options.no_saving = true},
                            .charges = fitted_charges};
    if (storage_spec_is_file(backend))
        return error_set(error, STATUS_BAD_INPUT,
                         "a sweep keeps no storage, so it takes no sqlite:FILE");
    if (backend && mongodb_is_uri(backend)) sweep->repeats = 3;
    return STATUS_OK;
}

enum status sweep_add_axis(struct sweep *sweep, const char *vary, struct error *error)
{
    if (sweep->axis_count == SWEEP_MAX_AXES)
        return error_set(error, STATUS_BAD_INPUT, "--vary may be given at most twice");
    struct axis *axis = &sweep->axes[sweep->axis_count++];
    enum status status = axis_parse(axis, vary, sweep->arena, error);
    if (status == STATUS_OK && sweep_is_grid(sweep) && strcmp(axis->name, sweep->axes[0].name) == 0)
        return error_set(error, STATUS_BAD_INPUT,
                         "--vary names %s twice: give all its values in one list", axis->name);
    return status;
}

const char *sweep_subject(const struct sweep *sweep)
{
    if (!sweep_is_grid(sweep)) return sweep->axes[0].name;
    return text_format(sweep->arena, "%s and %s", sweep->axes[0].name, sweep->axes[1].name).data;
}

/* chunk_bytes=1 alone would still put several ops of weight 0 in one document. */
static const char *const BASELINE_KNOBS[] = {"chunk_bytes", "document_max_bytes"};

static bool point_takes_axis(const struct point *point, const struct axis *axis)
{
    for (size_t i = 0; i < COUNT_OF(BASELINE_KNOBS) && point->is_baseline; i++)
        if (axis_is_of(axis, BASELINE_KNOBS[i])) return false;
    return true;
}

static struct text settings_of(const struct sweep *sweep, const struct point *point)
{
    struct buffer out = {.arena = sweep->arena};
    for (size_t i = 0; i < sweep->axis_count; i++)
        if (point_takes_axis(point, &sweep->axes[i]))
            buffer_format(&out, "%s%s=%s", out.size ? " and " : "", sweep->axes[i].name,
                          axis_spelling(&sweep->axes[i], point->values[i]));
    return buffer_text(&out);
}

const char *point_label(const struct sweep *sweep, const struct point *point)
{
    return point->is_baseline ? "one op per document" : settings_of(sweep, point).data;
}

static bool stores_documents_as_given(struct statements statements)
{
    vector_each (statement, &statements)
        if (text_is(statement->name, "load") || text_is(statement->name, "chunk") ||
            stores_documents_as_given(statement->body))
            return true;
    return false;
}

struct text baseline_meaning(const struct sweep *sweep)
{
    const struct workload *workload = sweep->workloads.items;
    struct text settings = settings_of(sweep, &workload->points[sweep_baseline_index(sweep)]);
    struct buffer out = {.arena = sweep->arena};
    buffer_string(&out, "The baseline stores one op per document");
    if (settings.size) buffer_format(&out, ", at %s", settings.data);
    buffer_byte(&out, '.');
    if (stores_documents_as_given(workload->scenario.statements))
        buffer_string(&out, " What `load` and `chunk` store is not chunked again, at any value: to "
                            "compare thresholds on a dump, use --from.");
    return buffer_text(&out);
}

static struct setting setting_of(const char *name, int64_t value)
{
    struct setting setting = {.value = value};
    struct error unused;
    REQUIRE(knob_find(text_of(name), &setting.knob, &unused) == STATUS_OK);
    return setting;
}

/* An instance's name may come from a counter, so only a run can tell that there is none such. */
static enum status check_instance(const struct axis *axis, const struct workload *workload,
                                  const struct measurement *measurement, struct error *error)
{
    if (!axis->instance.data) return STATUS_OK;
    struct buffer names = {.arena = measurement->instances.arena};
    vector_each (figures, &measurement->instances) {
        if (!figures->instance.data) continue;
        if (text_equal(figures->instance, axis->instance)) return STATUS_OK;
        buffer_format(&names, "%s%.*s", names.size ? ", " : "", TEXT_ARGS(figures->instance));
    }
    return error_set(error, STATUS_BAD_INPUT, "there is no instance '%.*s': %.*s declares %s%s",
                     TEXT_ARGS(axis->instance), TEXT_ARGS(workload->name),
                     names.size ? "only " : "none", buffer_text(&names).data);
}

enum status sweep_measure(struct sweep *sweep, const struct workload *workload,
                          const struct point *point, struct measuring how,
                          struct measurement *measurement)
{
    struct override overrides[1 + SWEEP_MAX_AXES + COUNT_OF(BASELINE_KNOBS)];
    size_t count = 0;
    /* The inline threshold means nothing without object storage. */
    if (sweep_varies(sweep, "inline_threshold_bytes") && !sweep_varies(sweep, "object_storage"))
        overrides[count++] =
            (struct override){.setting = setting_of("object_storage", OBJECT_STORAGE_ON)};
    for (size_t i = 0; i < sweep->axis_count; i++) {
        const struct axis *axis = &sweep->axes[i];
        if (point_takes_axis(point, axis))
            overrides[count++] = (struct override){{axis->knob, point->values[i]}, axis->instance};
    }
    for (size_t i = 0; i < COUNT_OF(BASELINE_KNOBS) && point->is_baseline; i++) {
        struct setting setting = setting_of(BASELINE_KNOBS[i], 1);
        if (!how.service || !lacks_setting(runner_lacks(how.service), setting))
            overrides[count++] = (struct override){.setting = setting};
    }
    how.options.overrides = overrides;
    how.options.override_count = count;

    sweep->failed_workload = workload;
    sweep->failed_point = point;
    enum status status =
        measure(&workload->scenario, &how, sweep->arena, measurement, &sweep->failure);
    for (size_t i = 0; i < sweep->axis_count && status == STATUS_OK; i++)
        status = check_instance(&sweep->axes[i], workload, measurement, &sweep->failure.error);
    return status;
}

static enum status run_point(struct sweep *sweep, const struct workload *workload,
                             const struct point *point, bool is_timed,
                             struct measurement *measurement)
{
    size_t runs = sweep->workloads.count * sweep_point_count(sweep) * (1 + (size_t)sweep->repeats);
    if (sweep->checkout) runs += sweep->workloads.count;
    progress_show(&sweep->progress, "run %zu of %zu", ++sweep->runs_begun, runs);
    struct measuring how = sweep->how;
    how.options.no_checks |= is_timed;
    if (!sweep->checkout) {
        how.takes_sizes = sweep->repeats > 0 && !is_timed;
        how.takes_processor_time = is_timed;
    } else if (!is_timed) {
        /* The service counts nothing, so the model does that, offline. */
        how.backend = NULL;
        how.service = NULL;
    }
    return sweep_measure(sweep, workload, point, how, measurement);
}

/* Each round times every value once, starting from a different value, so that a slow spell on the
 * server affects all values alike. */
static enum status time_workload(struct sweep *sweep, struct workload *workload)
{
    size_t points = sweep_point_count(sweep), repeats = (size_t)sweep->repeats;
    double *samples = arena_array(sweep->arena, double, (points * TIMINGS * repeats));
    for (size_t round = 0; round < repeats; round++) {
        for (size_t turn = 0; turn < points; turn++) {
            size_t i = (turn + round * points / repeats) % points;
            struct measurement timed;
            enum status status = run_point(sweep, workload, &workload->points[i], true, &timed);
            if (status != STATUS_OK) return status;
            for (size_t timing = 0; timing < TIMINGS; timing++)
                samples[(i * TIMINGS + timing) * repeats + round] = timed.seconds[timing];
        }
    }
    for (size_t i = 0; i < points * TIMINGS; i++)
        workload->points[i / TIMINGS].timings[i % TIMINGS] =
            spread_of(samples + i * repeats, repeats);
    return STATUS_OK;
}

static struct point point_of(const struct sweep *sweep, size_t index)
{
    struct point point = {.is_baseline = index == sweep_baseline_index(sweep)};
    size_t lines = sweep_line_count(sweep), at = point.is_baseline ? 0 : index;
    point.values[0] = sweep->axes[0].values.items[at / lines];
    if (sweep_is_grid(sweep)) point.values[1] = sweep->axes[1].values.items[at % lines];
    return point;
}

/* The counted runs warm the server up for the model. Node needs a run of its own, in which to
 * compile the service's code. That comes first, since the service may lack what a workload needs.
 */
static enum status run_workload(struct sweep *sweep, struct workload *workload)
{
    size_t count = sweep_point_count(sweep);
    struct point *points = workload->points = arena_array(sweep->arena, struct point, count);
    for (size_t i = 0; i < count; i++) points[i] = point_of(sweep, i);
    enum status status = STATUS_OK;
    if (sweep->checkout)
        status = run_point(sweep, workload, points, true, &(struct measurement){0});
    for (size_t i = 0; i < count && status == STATUS_OK; i++)
        status = run_point(sweep, workload, &points[i], false, &points[i].counted);
    if (status == STATUS_OK && sweep->repeats) status = time_workload(sweep, workload);
    if (status != STATUS_OK) return status;
    struct ranking ranking = ranking_of(sweep, workload, 1, &sweep->charges);
    for (size_t i = 0; i < count; i++) points[i].against_best = ranking.ratios[i];
    return STATUS_OK;
}

static enum status open_service(struct sweep *sweep, struct error *error)
{
    enum status status =
        runner_open_service(sweep->checkout, sweep->how.backend, false, &sweep->how.service, error);
    if (status != STATUS_OK) return status;
    runner_time_service(sweep->how.service);
    for (const struct axis *axis = sweep->axes; axis < sweep->axes + sweep->axis_count; axis++) {
        vector_each (value, &axis->values) {
            const char *lacked = lacks_setting(runner_lacks(sweep->how.service),
                                               (struct setting){axis->knob, *value});
            if (lacked) return error_lacks(error, lacked, "--vary needs it");
        }
    }
    return STATUS_OK;
}

static const struct report_kind *report_kind_of(const struct sweep *sweep)
{
    if (sweep->limit.is_sought) return &lag_report;
    bool is_of_pace =
        axis_is_of_pace(sweep->axes) || (sweep_is_grid(sweep) && axis_is_of_pace(&sweep->axes[1]));
    bool is_of_lag = workload_has_instances(sweep->workloads.items) &&
                     (is_of_pace || !sweep_varies(sweep, "chunk_bytes"));
    bool is_of_objects =
        sweep_varies(sweep, "inline_threshold_bytes") || sweep_varies(sweep, "object_storage");
    if (is_of_objects || (!is_of_lag && sweep_has_objects(sweep))) return &object_report;
    return is_of_lag ? &lag_report : &cost_report;
}

enum status sweep_run(struct sweep *sweep, struct error *error)
{
    enum status status = sweep->limit.is_sought ? limit_search(sweep) : STATUS_OK;
    if (status == STATUS_OK && sweep->checkout) status = open_service(sweep, &sweep->failure.error);
    for (size_t i = 0; i < sweep->workloads.count && status == STATUS_OK; i++)
        status = run_workload(sweep, &sweep->workloads.items[i]);
    progress_clear(&sweep->progress);
    enum status closed = runner_close(sweep->how.service, error);
    sweep->how.service = NULL;
    if (status != STATUS_OK) *error = sweep->failure.error;
    if (status != STATUS_OK || closed != STATUS_OK) return error->status;
    sweep->report = report_kind_of(sweep);
    sweep->report->advise(sweep);
    return STATUS_OK;
}
