#include "sim/library/bucketsim.h"

#include <sqlite3.h>

#include "core/base/faults.h"
#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "sim/host/version.h"
#include "sim/report/listing.h"
#include "sim/report/text_report.h"

struct bucketsim {
    struct runner *runner; /* Opened when first needed. */
    struct buffer backend; /* Empty for the default. */
    struct run_options options;
    VECTOR(struct setting) settings;
    VECTOR(const char *) allowances;
    struct arena arena; /* For the text of the allowances. */

    /* Of the last call. */
    struct run_outcome outcome;
    struct json_listing listing;
    struct buffer report, json;
};

const char *bucketsim_version(void) { return VERSION_NUMBER; }

struct bucketsim *bucketsim_new(void)
{
    /* This fixes SQLite's settings for the process, which are the host's and not ours to change. */
    sqlite3_initialize();
    return calloc(1, sizeof(struct bucketsim));
}

static enum status close_runner(void *argument)
{
    struct bucketsim *sim = argument;
    return runner_close(sim->runner, &sim->outcome.error);
}

void bucketsim_free(struct bucketsim *sim)
{
    if (!sim) return;
    memory_guard(close_runner, sim, &sim->outcome.error);
    buffer_free(&sim->backend);
    vector_free(&sim->settings);
    vector_free(&sim->allowances);
    arena_free(&sim->arena);
    buffer_free(&sim->report);
    buffer_free(&sim->json);
    free(sim);
}

/* The listing hands over its own buffer, which lies in the handle. */
static void collect_json(struct buffer *out)
{
    struct bucketsim *sim =
        (struct bucketsim *)(void *)((char *)out - offsetof(struct bucketsim, listing.out));
    buffer_append(&sim->json, buffer_text(out));
    out->size = 0;
}

static void write_report(struct bucketsim *sim, const struct scenario *scenario)
{
    enum status status = sim->outcome.status;
    if (status == STATUS_BROKEN) {
        struct buffer rerun = {0};
        report_rerun(&rerun, scenario->file, &sim->options,
                     sim->backend.size ? buffer_text(&sim->backend).data : NULL);
        report_failure(&sim->report, &sim->outcome, scenario, buffer_text(&rerun), false);
        buffer_free(&rerun);
    } else if (status != STATUS_OK) {
        report_error(&sim->report, &sim->outcome.error, scenario, false);
    }
    buffer_text(&sim->report);
    buffer_text(&sim->json);
}

/* One call of the library: an option and its value, or a scenario's name and text. */
struct request {
    struct bucketsim *sim;
    const char *name, *text;
    bool is_run;
    struct arena arena;
};

/* Says that memory ran out, without the rows that took it up. */
static enum status report_exhaustion(void *argument)
{
    const struct request *request = argument;
    struct bucketsim *sim = request->sim;
    if (request->is_run) {
        error_locate(&sim->outcome.error, request->name, 0, 0);
        sim->listing = json_listing_new(collect_json, request->name);
        json_listing_close(&sim->listing, &sim->outcome);
    }
    write_report(sim, &(struct scenario){0});
    return STATUS_OK;
}

/* `work` puts its own verdict in the handle, and so returns STATUS_OK unless memory runs out. */
static enum bucketsim_status carry_out(guarded_work *work, struct request request)
{
    struct bucketsim *sim = request.sim;
    struct error error;
    sim->outcome = (struct run_outcome){0};
    sim->report.size = sim->json.size = 0;
    enum status status = memory_guard(work, &request, &error);
    arena_free(&request.arena);
    if (status != STATUS_OK) {
        error.line = sim->outcome.error.line;
        sim->outcome = (struct run_outcome){.status = status, .error = error};
        buffer_free(&sim->listing.out);
        buffer_free(&sim->report);
        buffer_free(&sim->json);
        if (memory_guard(report_exhaustion, &request, &error) != STATUS_OK)
            sim->report.size = sim->json.size = 0;
    }
    switch (sim->outcome.status) {
    case STATUS_OK: return BUCKETSIM_OK;
    case STATUS_BROKEN: return BUCKETSIM_FAILED;
    case STATUS_BAD_INPUT: return BUCKETSIM_BAD_INPUT;
    default: return BUCKETSIM_ENVIRONMENT;
    }
}

static enum status set_backend(struct bucketsim *sim, struct text spec, struct error *error)
{
    struct runner *runner;
    enum status status = runner_open(spec.data, false, &runner, error);
    if (status != STATUS_OK) return status;
    status = runner_close(sim->runner, error);
    sim->runner = runner;
    sim->backend.size = 0;
    buffer_append(&sim->backend, spec);
    return status;
}

static enum status set_profile(struct bucketsim *sim, struct text name, struct error *error)
{
    enum profile profile;
    enum status status = profile_find(name, &profile, error);
    if (status == STATUS_OK) sim->options.profile = profile;
    return status;
}

static enum status add_fault(struct bucketsim *sim, struct text name, struct error *error)
{
    enum fault fault;
    enum status status = fault_find(name, &fault, error);
    if (status == STATUS_OK) sim->options.faults |= fault_bit(fault);
    return status;
}

static enum status add_setting(struct bucketsim *sim, struct text assignment, struct error *error)
{
    size_t equals = strcspn(assignment.data, "=");
    if (equals == assignment.size)
        return error_set(error, STATUS_BAD_INPUT, "set takes KNOB=VALUE, not '%s'",
                         assignment.data);
    struct setting setting;
    enum status status =
        setting_parse(text_slice(assignment, 0, equals),
                      text_slice(assignment, equals + 1, assignment.size), &setting, error);
    if (status != STATUS_OK) return status;
    vector_push(&sim->settings, setting);
    sim->options.settings = sim->settings.items;
    sim->options.setting_count = sim->settings.count;
    return STATUS_OK;
}

static enum status add_allowance(struct bucketsim *sim, struct text place, struct error *error)
{
    enum status status = allowance_check(place.data, error);
    if (status != STATUS_OK) return status;
    vector_push(&sim->allowances, text_copy(&sim->arena, place).data);
    sim->options.allowed = (struct allowances){sim->allowances.items, sim->allowances.count};
    return STATUS_OK;
}

static enum status skip_checks(struct bucketsim *sim, struct text none, struct error *error)
{
    (void)none, (void)error;
    sim->options.no_checks = true;
    return STATUS_OK;
}

static enum status set_option(struct bucketsim *sim, const char *name, const char *value,
                              struct error *error)
{
    static const struct {
        const char *name;
        bool takes_value;
        enum status (*set)(struct bucketsim *sim, struct text value, struct error *error);
    } options[] = {
        {"backend", true, set_backend},    {"profile", true, set_profile},
        {"fault", true, add_fault},        {"set", true, add_setting},
        {"no-checks", false, skip_checks}, {"allow", true, add_allowance},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (strcmp(name, options[i].name) != 0) continue;
        if (options[i].takes_value != (value != NULL))
            return error_set(error, STATUS_BAD_INPUT, "option '%s' takes %s value", name,
                             value ? "no" : "a");
        return options[i].set(sim, text_of(value ? value : ""), error);
    }
    return error_unknown(
        error, "option", text_of(name),
        text_nearest(text_of(name), &options[0].name, COUNT_OF(options), sizeof options[0]));
}

static enum status take_option(void *argument)
{
    const struct request *request = argument;
    struct bucketsim *sim = request->sim;
    sim->outcome.status = set_option(sim, request->name, request->text, &sim->outcome.error);
    write_report(sim, &(struct scenario){0});
    return STATUS_OK;
}

enum bucketsim_status bucketsim_option(struct bucketsim *sim, const char *name, const char *value)
{
    return carry_out(take_option,
                     (struct request){.sim = sim, .name = name ? name : "", .text = value});
}

/* Holds the text to what the reader of files holds a file to. */
static enum status parse_text(const char *name, struct text text, struct arena *arena,
                              struct scenario *scenario, struct error *error)
{
    if (text_starts_with(text, TEXT("\xef\xbb\xbf"))) text = text_slice(text, 3, text.size);
    size_t valid = utf8_valid_prefix(text);
    if (text.size > SCENARIO_MAX_BYTES)
        error_set(error, STATUS_BAD_INPUT, "the text is over %d MiB", SCENARIO_MAX_BYTES >> 20);
    else if (valid < text.size)
        error_set(error, STATUS_BAD_INPUT, "byte %zu of the text is not UTF-8", valid + 1);
    else
        return scenario_parse(name, text, arena, scenario, error);
    return error_locate(error, name, 0, 0);
}

/* Reads the file of that name unless a text is given. */
static enum status run(void *argument)
{
    struct request *request = argument;
    struct bucketsim *sim = request->sim;
    const char *name = request->name, *given = request->text;
    struct error *error = &sim->outcome.error;
    struct scenario scenario = {.file = name};
    enum status status = given ? parse_text(name, text_of(given), &request->arena, &scenario, error)
                               : scenario_load(name, &request->arena, &scenario, error);
    if (status == STATUS_OK && !sim->runner) status = runner_open(NULL, false, &sim->runner, error);
    sim->outcome.status = status;

    sim->listing = json_listing_new(collect_json, name);
    sim->options.sink = &sim->listing.sink;
    if (status == STATUS_OK) runner_run(sim->runner, &scenario, &sim->options, &sim->outcome);
    json_listing_close(&sim->listing, &sim->outcome);
    write_report(sim, &scenario);
    return STATUS_OK;
}

enum bucketsim_status bucketsim_run_file(struct bucketsim *sim, const char *path)
{
    return carry_out(run, (struct request){sim, path ? path : "", NULL, .is_run = true});
}

enum bucketsim_status bucketsim_run_text(struct bucketsim *sim, const char *name, const char *text)
{
    return carry_out(run,
                     (struct request){sim, name ? name : "-", text ? text : "", .is_run = true});
}

const char *bucketsim_report(const struct bucketsim *sim)
{
    return sim->report.size ? sim->report.data : "";
}

const char *bucketsim_json(const struct bucketsim *sim)
{
    return sim->json.size ? sim->json.data : "";
}

const char *bucketsim_invariant(const struct bucketsim *sim)
{
    return sim->outcome.status == STATUS_BROKEN ? sim->outcome.error.code : "";
}

int bucketsim_line(const struct bucketsim *sim)
{
    return sim->outcome.status == STATUS_OK ? 0 : sim->outcome.error.line;
}
