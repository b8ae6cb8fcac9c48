#include "sim/tools/sweep/sweep.h"

#include <inttypes.h>
#include <unistd.h>

#include "backends/mongodb/connection.h"
#include "backends/storage.h"
#include "sim/host/embedded.h"
#include "sim/host/files.h"
#include "sim/host/paths.h"

extern const struct embedded_files stock_workloads;

static enum status add_value(struct sweep *sweep, struct text name, struct text spelling,
                             struct error *error)
{
    struct setting setting;
    enum status status = setting_parse(name, spelling, &setting, error);
    if (status != STATUS_OK) return status;
    if (sweep->values.count == SWEEP_MAX_VALUES)
        return error_set(error, STATUS_BAD_INPUT, "--vary takes at most %d values",
                         SWEEP_MAX_VALUES);
    size_t place = 0, index = sweep->values.count;
    vector_each (value, &sweep->values) {
        if (*value == setting.value)
            return error_set(error, STATUS_BAD_INPUT, "--vary gives the value %.*s twice",
                             TEXT_ARGS(spelling));
        place += *value < setting.value;
    }
    sweep->knob = setting.knob;
    vector_push(&sweep->values, setting.value);
    vector_push(&sweep->ascending, index);
    for (size_t i = index; i > place; i--)
        sweep->ascending.items[i] = sweep->ascending.items[i - 1];
    sweep->ascending.items[place] = index;
    return STATUS_OK;
}

enum status sweep_begin(struct sweep *sweep, const char *vary, const char *backend,
                        struct arena *arena, struct error *error)
{
    *sweep = (struct sweep){.arena = arena,
                            .values.arena = arena,
                            .ascending.arena = arena,
                            .workloads.arena = arena,
                            .how = {.backend = backend, .options.no_saving = true}};
    if (storage_spec_is_file(backend))
        return error_set(error, STATUS_BAD_INPUT,
                         "a sweep keeps no storage, so it takes no sqlite:FILE");
    if (backend && mongodb_is_uri(backend)) sweep->repeats = 3;

    if (!vary || strcmp(vary, "chunk_bytes") == 0)
        vary = "chunk_bytes=16k,32k,64k,128k,256k,512k,1M,2M,4M,8M";
    struct text name = {vary, strcspn(vary, "=")};
    if (!vary[name.size])
        return error_set(error, STATUS_BAD_INPUT,
                         "--vary takes a knob and its values, such as read_limit=10,100,1000");
    enum status status = STATUS_OK;
    for (const char *at = vary + name.size; *at && status == STATUS_OK;) {
        struct text spelling = {at + 1, strcspn(at + 1, ",")};
        status = add_value(sweep, name, spelling, error);
        at = spelling.data + spelling.size;
    }
    return status;
}

/* A path without its folder and its ".scn". */
static struct text name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct text name = text_of(slash ? slash + 1 : path);
    if (path_has_suffix(name.data, ".scn") && name.size > 4) name.size -= 4;
    return text_is(name, "-") ? TEXT("standard input") : name;
}

enum status stock_workload(const char *name, struct arena *arena, struct scenario *scenario,
                           struct error *error)
{
    struct buffer names = {.arena = arena};
    for (size_t i = 0; i < stock_workloads.count; i++) {
        const struct embedded_file *file = &stock_workloads.items[i];
        if (text_is(name_of(file->path), name))
            return scenario_parse(file->path, file->contents, arena, scenario, error);
        buffer_format(&names, "%s%.*s", i ? ", " : "", TEXT_ARGS(name_of(file->path)));
    }
    return error_set(error, STATUS_BAD_INPUT,
                     "'%s' is neither a file nor one of the stock workloads: %s", name,
                     buffer_text(&names).data);
}

static enum status add_workload(struct sweep *sweep, const char *name, bool is_stock,
                                struct error *error)
{
    struct workload workload = {.name = name_of(name)};
    enum status status = is_stock ? stock_workload(name, sweep->arena, &workload.scenario, error)
                                  : scenario_load(name, sweep->arena, &workload.scenario, error);
    if (status == STATUS_OK)
        status = scenario_check(&workload.scenario, &sweep->how.options, error);
    if (status == STATUS_OK) vector_push(&sweep->workloads, workload);
    return status;
}

enum status sweep_add_workload(struct sweep *sweep, const char *name, struct error *error)
{
    static const char *const usual[] = {"bulk-load", "trickle", "hot-rows", "small-buckets",
                                        "large-rows"};
    if (name) {
        bool is_file = access(name, F_OK) == 0 && !path_is_folder(name);
        bool is_path = is_file || strpbrk(name, "/.") || strcmp(name, "-") == 0;
        return add_workload(sweep, name, !is_path, error);
    }
    enum status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(usual) && status == STATUS_OK; i++)
        status = add_workload(sweep, usual[i], true, error);
    return status;
}

const char *sweep_spelling(const struct sweep *sweep, int64_t value)
{
    static const struct {
        enum knob_kind kind;
        int64_t size;
        const char *suffix;
    } units[] = {
        {KNOB_SIZE, 1 << 20, "M"},     {KNOB_SIZE, 1 << 10, "k"},   {KNOB_DURATION, 86400000, "d"},
        {KNOB_DURATION, 3600000, "h"}, {KNOB_DURATION, 60000, "m"}, {KNOB_DURATION, 1000, "s"},
        {KNOB_DURATION, 1, "ms"},
    };
    if (sweep->knob->kind == KNOB_CHOICE) return sweep->knob->choices[value];
    for (size_t i = 0; i < COUNT_OF(units) && value > 0; i++)
        if (units[i].kind == sweep->knob->kind && value % units[i].size == 0)
            return text_format(sweep->arena, "%" PRId64 "%s", value / units[i].size,
                               units[i].suffix)
                .data;
    return text_format(sweep->arena, "%" PRId64, value).data;
}

const char *point_label(const struct sweep *sweep, const struct point *point)
{
    if (point->is_baseline) return "one op per document";
    return text_format(sweep->arena, "%s=%s", sweep->knob->name,
                       sweep_spelling(sweep, point->value))
        .data;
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
    struct buffer out = {.arena = sweep->arena};
    buffer_string(&out, "The baseline stores one op per document");
    if (!sweep_is_of_threshold(sweep))
        buffer_format(&out, ", at %s=%s", sweep->knob->name,
                      sweep_spelling(sweep, sweep->values.items[0]));
    buffer_byte(&out, '.');
    if (stores_documents_as_given(sweep->workloads.items[0].scenario.statements))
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

static enum status run_point(struct sweep *sweep, const struct workload *workload,
                             const struct point *point, bool is_timed,
                             struct measurement *measurement)
{
    size_t runs = sweep->workloads.count * sweep_point_count(sweep) * (1 + (size_t)sweep->repeats);
    progress_show(&sweep->progress, "run %zu of %zu: %s", ++sweep->runs_begun, runs,
                  point_label(sweep, point));
    /* chunk_bytes=1 alone would still put several ops of weight 0 in one document. */
    const struct setting baseline[] = {{sweep->knob, sweep->values.items[0]},
                                       setting_of("chunk_bytes", 1),
                                       setting_of("document_max_bytes", 1)};
    const struct setting varied = {sweep->knob, point->value};
    struct measuring how = sweep->how;
    how.options.overrides = point->is_baseline ? baseline : &varied;
    how.options.override_count = point->is_baseline ? COUNT_OF(baseline) : 1;
    how.options.no_checks |= is_timed;
    how.takes_sizes = sweep->repeats > 0 && !is_timed;

    sweep->failed_workload = workload;
    sweep->failed_point = point;
    return measure(&workload->scenario, &how, sweep->arena, measurement, &sweep->failure);
}

/* Each round times every value once, starting from a different value, so that a slow spell on the
 * server affects all values alike. The counted runs before it serve as the warm-up. */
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

static enum status run_workload(struct sweep *sweep, struct workload *workload)
{
    workload->points = arena_array(sweep->arena, struct point, sweep_point_count(sweep));
    for (size_t i = 0; i < sweep_point_count(sweep); i++) {
        struct point *point = &workload->points[i];
        point->is_baseline = i == sweep->values.count;
        point->value = point->is_baseline ? 0 : sweep->values.items[i];
        enum status status = run_point(sweep, workload, point, false, &point->counted);
        if (status != STATUS_OK) return status;
    }
    return sweep->repeats ? time_workload(sweep, workload) : STATUS_OK;
}

enum status sweep_run(struct sweep *sweep, struct error *error)
{
    enum status status = STATUS_OK;
    for (size_t i = 0; i < sweep->workloads.count && status == STATUS_OK; i++)
        status = run_workload(sweep, &sweep->workloads.items[i]);
    progress_clear(&sweep->progress);
    if (status == STATUS_OK)
        sweep_advise(sweep);
    else
        *error = sweep->failure.error;
    return status;
}
